# One target a layer. Each sees only the libraries that it may use:
#   core (BLAS, LAPACK) <- study <- io (HDF5, YAML, CSV) <- cluster (MPI, ScaLAPACK) <- cli
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
include(cmake/dependencies.cmake)

# What is installed finds the libraries that it was built with, whichever modules are loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON CACHE BOOL "Keep library folders in the installed files")

add_library(marlik_base INTERFACE)
target_include_directories(marlik_base INTERFACE . ${PROJECT_SOURCE_DIR}/include ${generated})
target_link_libraries(marlik_base INTERFACE dependency::lapacke dependency::cblas m)

function(add_objects name)
  add_library(marlik_${name} OBJECT ${ARGN})
  target_link_libraries(marlik_${name} PRIVATE marlik_base dependency::random123)
  set(core_objects ${core_objects} $<TARGET_OBJECTS:marlik_${name}> PARENT_SCOPE)
endfunction()

# Every *_lanes.c is compiled once for each instruction set; vector/dispatch.h picks at run time.
macro(add_lanes name)
  add_objects(${name} ${lanes_sources})
  target_compile_options(marlik_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_compile_definitions(marlik_${name} PRIVATE LANES_TARGET=${name})
endmacro()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS base/*.c vector/*.c basis/*.c linalg/*.c fit/*.c
     predict/*.c api/*.c)
set(lanes_sources ${core_sources})
list(FILTER lanes_sources INCLUDE REGEX "_lanes\\.c$")
list(FILTER core_sources EXCLUDE REGEX "_lanes\\.c$")
add_objects(scalar ${core_sources})
add_lanes(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_lanes(avx2 -mavx2 -mfma)
  add_lanes(avx512 -mavx512f -mavx512dq -mfma)
endif()

# The same objects serve the job, and libmarlik, which shows only what is marked MARLIK_API.
add_library(marlik_core STATIC ${core_objects})
target_link_libraries(marlik_core PUBLIC marlik_base)
add_library(marlik_library SHARED ${core_objects})
add_library(marlik::marlik ALIAS marlik_library)
target_link_libraries(marlik_library PRIVATE marlik_base)
target_include_directories(marlik_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(marlik_library PROPERTIES
                      OUTPUT_NAME marlik EXPORT_NAME marlik VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  if(name STREQUAL study)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS rows/*.c grid/*.c stage/*.c plan/*.c study/*.c)
  endif()
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(NOT sources)
    set(sources base/error.c)
  endif()
  add_library(marlik_${name} STATIC ${sources})
  target_link_libraries(marlik_${name} ${ARGN})
endfunction()
add_layer(study PUBLIC marlik_core PkgConfig::XXHASH PRIVATE dependency::random123)
add_layer(io PUBLIC marlik_study PRIVATE dependency::hdf5 PkgConfig::YAML dependency::csv)
add_layer(cluster PUBLIC marlik_io
          PRIVATE MPI::MPI_C dependency::scalapack Threads::Threads ${CMAKE_DL_LIBS})
add_layer(cli PUBLIC marlik_cluster)
target_link_libraries(marlik_io PRIVATE Threads::Threads rt)

add_executable(marlik cli/main.c)
target_link_libraries(marlik PRIVATE marlik_cli)

add_custom_target(marlik_version BYPRODUCTS ${generated}/version.h COMMENT "Checking the version"
                  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION}
                          -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/version.h
                          -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/version.cmake VERBATIM)
add_dependencies(marlik_io marlik_version)

include(cmake/install.cmake)
