# Finds every library. Each becomes a target that carries its own headers.
include(CheckFunctionExists)
include(CMakePushCheckState)

# An active conda environment comes before the system.
if(DEFINED ENV{CONDA_PREFIX} AND EXISTS $ENV{CONDA_PREFIX}/bin/mpicc)
  list(APPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED) # GNU libiconv, if its header is in the way of the C library's
find_package(MPI REQUIRED COMPONENTS C)
pkg_check_modules(MUPARSER REQUIRED IMPORTED_TARGET muparser>=2.3)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8.0) # XXH3's values are fixed since

function(add_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" "" "INCLUDE;LINK")
  add_library(dependency::${name} INTERFACE IMPORTED)
  target_include_directories(dependency::${name} INTERFACE ${_INCLUDE})
  target_link_libraries(dependency::${name} INTERFACE ${_LINK})
endfunction()

# Only serial calls are made, but the hdf5.h of an MPI build includes mpi.h. H5Pset_file_locking
# came in 1.10.7 and 1.12.1.
find_package(HDF5 REQUIRED COMPONENTS C HL)
if(HDF5_VERSION AND (HDF5_VERSION VERSION_LESS 1.10.7 OR HDF5_VERSION VERSION_EQUAL 1.12.0))
  message(FATAL_ERROR "HDF5 is ${HDF5_VERSION}, but marlik needs 1.10.7 or later, and not 1.12.0")
endif()
add_dependency(hdf5 INCLUDE ${HDF5_INCLUDE_DIRS}
               LINK ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)

# Debian's CMake file for ScaLAPACK is broken, and not every vendor has one for pkg-config.
set(SCALAPACK_LIBRARIES "" CACHE STRING "What to link for ScaLAPACK; found if left empty")
if(NOT SCALAPACK_LIBRARIES)
  # It must be built for the same MPI, so look beside that first.
  string(REGEX REPLACE ";.*" "" mpi_library "${MPI_C_LIBRARIES}")
  get_filename_component(mpi_dir "${mpi_library}" DIRECTORY)
  set(flavour openmpi)
  if(mpi_library MATCHES mpich)
    set(flavour mpich)
  endif()
  pkg_search_module(SCALAPACK_PC scalapack scalapack-${flavour})
  find_library(SCALAPACK_LIBRARY NAMES scalapack-${flavour} scalapack NAMES_PER_DIR
               HINTS ${mpi_dir} ${SCALAPACK_PC_LIBRARY_DIRS} REQUIRED)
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
