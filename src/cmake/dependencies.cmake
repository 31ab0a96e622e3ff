# Finds every library. Each becomes a target that carries its own headers.
include(CheckFunctionExists)
include(CMakePushCheckState)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(MPI REQUIRED COMPONENTS C)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)

function(add_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "INCLUDE;LINK")
  add_library(dependency::${name} INTERFACE IMPORTED)
  target_include_directories(dependency::${name} INTERFACE ${_INCLUDE})
  target_link_libraries(dependency::${name} INTERFACE ${_LINK})
endfunction()

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
add_dependency(random123 INCLUDE ${RANDOM123_INCLUDE_DIR})

# Only serial calls are made, but the hdf5.h of an MPI build includes mpi.h.
find_package(HDF5 REQUIRED COMPONENTS C HL)
add_dependency(hdf5 INCLUDE ${HDF5_INCLUDE_DIRS}
               LINK ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)

# Debian's CMake file for ScaLAPACK is broken, and not every vendor has one for pkg-config.
set(SCALAPACK_LIBRARIES "" CACHE STRING "What to link for ScaLAPACK; found if left empty")
if(NOT SCALAPACK_LIBRARIES)
  pkg_search_module(SCALAPACK_PC scalapack-openmpi scalapack)
  find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack
               HINTS ${SCALAPACK_PC_LIBRARY_DIRS} REQUIRED)
  set(SCALAPACK_LIBRARIES ${SCALAPACK_LIBRARY})
endif()
add_dependency(scalapack LINK ${SCALAPACK_LIBRARIES} MPI::MPI_C)

# BLA_VENDOR chooses the vendor. Some put the C interfaces in the same library, and some beside it.
set(BLA_SIZEOF_INTEGER 4)
find_package(LAPACK REQUIRED)
list(GET LAPACK_LIBRARIES 0 lapack_library)
get_filename_component(lapack_dir "${lapack_library}" DIRECTORY)

function(add_c_interface name probe)
  string(TOUPPER ${name} NAME)
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_LIBRARIES LAPACK::LAPACK)
  check_function_exists(${probe} LAPACK_HAS_${NAME})
  cmake_pop_check_state()
  if(NOT LAPACK_HAS_${NAME})
    find_library(${NAME}_LIBRARY ${name} HINTS ${lapack_dir} REQUIRED)
  endif()

  set(header ${name}.h)
  if(lapack_library MATCHES "mkl[^/]*$")
    set(header mkl_${name}.h)
    file(CONFIGURE OUTPUT ${generated}/${name}.h CONTENT "#include <${header}>\n")
  endif()
  find_path(${NAME}_INCLUDE_DIR ${header} HINTS ${lapack_dir}/../include ${lapack_dir}/../../include
            PATH_SUFFIXES openblas flexiblas blis mkl REQUIRED)
  add_dependency(${name} INCLUDE ${${NAME}_INCLUDE_DIR} LINK ${${NAME}_LIBRARY} LAPACK::LAPACK)
endfunction()
add_c_interface(cblas cblas_dgemm)
add_c_interface(lapacke LAPACKE_dgeqrf_work)
