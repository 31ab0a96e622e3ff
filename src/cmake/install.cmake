# What `cmake --install` and `cpack` deliver.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/report.cmake)
include(cmake/package.cmake)

install(TARGETS marlik)
install(TARGETS marlik_library marlik_results EXPORT marlik
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/marlik TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/configs ${PROJECT_SOURCE_DIR}/jobs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/marlik USE_SOURCE_PERMISSIONS
        REGEX "/jobs/(demo|setup)\\.sh$" EXCLUDE # these two work on a checkout
        REGEX "\\.(h5|out)(\\.[^/]*)?$" EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

configure_file(cli/marlik.1.in marlik.1 @ONLY)
configure_file(python/marlik-report.1.in marlik-report.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/marlik.1 ${CMAKE_CURRENT_BINARY_DIR}/marlik-report.1
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/marlik)
install(EXPORT marlik NAMESPACE marlik:: FILE marlikConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(marlikConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/marlikConfigVersion.cmake DESTINATION ${package_dir})

# Its paths are relative to the file itself, so they hold under any prefix.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(library marlik marlik_results)
  configure_file(cmake/marlik.pc.in ${library}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The marlik project")
set(CPACK_PACKAGE_DESCRIPTION "An MPI job that ranks linear basis function models, a report on its
results, and the C library that it runs on.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also has dpkg run ldconfig
# Libraries are read from the binaries. These are for mpirun and for marlik-report.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, python3, python3-numpy, python3-matplotlib, \
python3-xarray, python3-h5netcdf, python3-h5py, python3-pandas")
include(CPack)
