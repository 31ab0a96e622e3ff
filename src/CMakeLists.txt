# One target a folder. It can include only its own headers, those of the folders before it, and those
# of the libraries in its own line: each folder is reached through a link that its target passes on.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
include(cmake/dependencies.cmake)

# What is installed finds the libraries that it was built with, whichever modules are loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON CACHE BOOL "Keep library folders in the installed files")

add_library(marlik_top INTERFACE)
target_include_directories(marlik_top INTERFACE ${PROJECT_SOURCE_DIR}/include ${generated})
target_link_libraries(marlik_top INTERFACE dependency::lapacke dependency::cblas Iconv::Iconv m)
set(above marlik_top)

# Every *_lanes.c is compiled once for each instruction set; vector/dispatch.h picks at run time.
set(lanes portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND lanes avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mfma)
set(lanes_flags -ffp-contract=fast)
if(MARLIK_SANITIZE)
  # Otherwise each vector lives in guarded memory, and tests of processes take three times as long.
  list(APPEND lanes_flags -O3 -fno-sanitize-address-use-after-scope)
endif()

macro(add_folder name)
  set(view ${CMAKE_CURRENT_BINARY_DIR}/views/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${view}/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  file(GLOB_RECURSE lanes_sources ${name}/*_lanes.c)
  list(FILTER sources EXCLUDE REGEX "(_lanes|/main)\\.c$")
  add_library(marlik_${name} STATIC ${sources})
  target_include_directories(marlik_${name} PUBLIC ${view})
  target_link_libraries(marlik_${name} PUBLIC ${above} PRIVATE ${ARGN})
  foreach(build ${lanes})
    if(lanes_sources)
      add_library(${name}_${build} OBJECT ${lanes_sources})
      target_include_directories(${name}_${build} PRIVATE ${view})
      target_link_libraries(${name}_${build} PRIVATE ${above} ${ARGN})
      target_compile_options(${name}_${build} PRIVATE ${lanes_flags} ${${build}_flags})
      target_compile_definitions(${name}_${build} PRIVATE LANES_TARGET=${build})
      target_sources(marlik_${name} PRIVATE $<TARGET_OBJECTS:${name}_${build}>)
    endif()
  endforeach()
  set(above marlik_${name})
endmacro()

add_folder(base)
add_folder(vector)
add_folder(basis PkgConfig::MUPARSER)
add_folder(linalg)
if(MARLIK_SANITIZE)
  # Like the BLAS, it would be dozens of times slower. Its own test catches stray reads and writes.
  set_source_files_properties(linalg/dense_lanes.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()
add_folder(rows PkgConfig::XXHASH)
add_folder(covariance)
add_folder(infer)
add_folder(model)
add_folder(predict)
add_folder(api)
add_folder(grid)
target_link_libraries(marlik_grid PUBLIC PkgConfig::XXHASH)
add_folder(prepare)
add_folder(stage)
add_folder(plan)
add_folder(study)
add_folder(io dependency::hdf5 PkgConfig::YAML ZLIB::ZLIB Threads::Threads rt)
add_folder(cluster MPI::MPI_C dependency::scalapack Threads::Threads ${CMAKE_DL_LIBS})
add_folder(cli)

# libmarlik is the folders up to api, and shows only what is marked MARLIK_API.
add_library(marlik_library SHARED base/names.c infer/estimator/estimator.c)
add_library(marlik::marlik ALIAS marlik_library)
target_link_libraries(marlik_library PRIVATE -Wl,--whole-archive marlik_api marlik_basis
                      -Wl,--no-whole-archive)
target_link_options(marlik_library PRIVATE LINKER:--as-needed)
target_include_directories(marlik_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(marlik_library PROPERTIES
                      OUTPUT_NAME marlik EXPORT_NAME marlik VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# libmarlik_results shows only what binding/ defines, so a program may link both libraries.
add_library(marlik_results SHARED binding/results.c)
target_link_libraries(marlik_results PRIVATE marlik_io)
target_link_options(marlik_results PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
target_include_directories(marlik_results INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(marlik_results PROPERTIES EXPORT_NAME results VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(marlik cli/main.c)
target_link_libraries(marlik PRIVATE marlik_cli)

add_custom_target(marlik_version BYPRODUCTS ${generated}/version.h COMMENT "Checking the version"
                  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION}
                          -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/version.h
                          -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/version.cmake VERBATIM)
add_dependencies(marlik_io marlik_version)

include(cmake/install.cmake)
