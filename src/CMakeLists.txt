# One target a layer. Each sees only the libraries that it may use:
#   core (BLAS, LAPACK) <- study <- io (HDF5, YAML, CSV) <- cluster (MPI, ScaLAPACK) <- cli
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(LAPACK REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_library(LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
if(NOT SCALAPACK_LIBRARIES)
  pkg_search_module(SCALAPACK_PC REQUIRED scalapack-openmpi scalapack)
  set(SCALAPACK_LIBRARIES ${SCALAPACK_PC_LINK_LIBRARIES})
endif()

add_library(marlik_headers INTERFACE)
target_include_directories(marlik_headers INTERFACE . ${PROJECT_SOURCE_DIR}/include)

file(GLOB core_sources CONFIGURE_DEPENDS base/*.c basis/*.c fit/*.c api/*.c)
set(lanes_sources ${core_sources})
list(FILTER lanes_sources INCLUDE REGEX "_lanes\\.c$")
list(FILTER core_sources EXCLUDE REGEX "_lanes\\.c$")
add_library(marlik_core STATIC ${core_sources})
target_link_libraries(marlik_core PUBLIC marlik_headers ${LAPACKE_LIBRARY} LAPACK::LAPACK m)

# Every *_lanes.c is compiled once for each instruction set; vector/dispatch.h picks at run time.
function(add_lanes name)
  if(lanes_sources)
    add_library(marlik_${name} OBJECT ${lanes_sources})
    target_link_libraries(marlik_${name} PRIVATE marlik_headers)
    target_compile_options(marlik_${name} PRIVATE -ffp-contract=fast ${ARGN})
    target_compile_definitions(marlik_${name} PRIVATE LANES_TARGET=${name})
    target_sources(marlik_core PRIVATE $<TARGET_OBJECTS:marlik_${name}>)
  endif()
endfunction()
add_lanes(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_lanes(avx2 -mavx2 -mfma)
  add_lanes(avx512 -mavx512f -mavx512dq -mfma)
endif()

function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  if(NOT sources)
    set(sources base/error.c)
  endif()
  add_library(marlik_${name} STATIC ${sources})
  target_link_libraries(marlik_${name} ${ARGN})
endfunction()
add_layer(study PUBLIC marlik_core PkgConfig::XXHASH)
add_layer(io PUBLIC marlik_study PRIVATE hdf5::hdf5 hdf5::hdf5_hl PkgConfig::YAML ${CSV_LIBRARY})
add_layer(cluster PUBLIC marlik_io PRIVATE MPI::MPI_C ${SCALAPACK_LIBRARIES} Threads::Threads
          ${CMAKE_DL_LIBS})
add_layer(cli PUBLIC marlik_cluster)
target_link_libraries(marlik_io PRIVATE Threads::Threads rt)

# Where Open MPI keeps the site's settings; empty for any other MPI.
get_filename_component(mpi_programs "${MPIEXEC_EXECUTABLE}" DIRECTORY)
execute_process(COMMAND ${mpi_programs}/ompi_info --path sysconfdir --parsable
                OUTPUT_VARIABLE mca_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
string(REPLACE "path:sysconfdir:" "" mca_folder "${mca_folder}")
target_compile_definitions(marlik_cluster PRIVATE MARLIK_MCA_FOLDER="${mca_folder}")

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_target(marlik_version BYPRODUCTS ${generated}/version.h COMMENT "Checking the version"
                  COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION}
                          -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${generated}/version.h
                          -P ${CMAKE_CURRENT_SOURCE_DIR}/version.cmake VERBATIM)
add_dependencies(marlik_io marlik_version)
target_include_directories(marlik_io PUBLIC ${generated})
target_include_directories(marlik_study SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_include_directories(marlik_io SYSTEM PRIVATE ${CSV_INCLUDE_DIR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c)
  add_executable(marlik cli/main.c)
  target_link_libraries(marlik PRIVATE marlik_cli)
endif()
