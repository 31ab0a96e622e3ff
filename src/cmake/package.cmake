# The Python package. It lies beside the report's, unless pip wants it elsewhere.
set(python_dir ${CMAKE_INSTALL_DATADIR}/marlik/python)
set(MARLIK_PACKAGE_DIR "" CACHE STRING "For setup.py: the package's folder, from the prefix")
set(package_dir ${python_dir}/marlik)
if(MARLIK_PACKAGE_DIR)
  set(package_dir ${MARLIK_PACKAGE_DIR})
endif()

get_filename_component(full_package_dir ${package_dir} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
foreach(kind BINDIR LIBDIR DATADIR)
  file(RELATIVE_PATH ${kind}_from_package ${full_package_dir} ${CMAKE_INSTALL_FULL_${kind}})
endforeach()
get_target_property(soversion marlik_results SOVERSION)
get_filename_component(mpi_programs "${MPIEXEC_EXECUTABLE}" DIRECTORY)
configure_file(cmake/locations.py.in ${generated}/locations.py @ONLY)
install(DIRECTORY python/marlik/ DESTINATION ${package_dir} FILES_MATCHING PATTERN *.py
        PATTERN locations.py EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES ${generated}/locations.py DESTINATION ${package_dir})

# A .pth file makes it importable under the prefixes that Python searches: ~/.local, a virtual or
# conda environment, /usr/local and /usr. The prefix is known only when installing.
if(NOT MARLIK_PACKAGE_DIR)
  install(CODE "set(python \"${MARLIK_PYTHON}\")
                set(script \"${CMAKE_CURRENT_SOURCE_DIR}/cmake/site_folder.py\")
                set(python_dir \"${python_dir}\")
                set(link_file \"${generated}/marlik.pth\")")
  install(CODE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
    string(REGEX REPLACE ".*/_CPack_Packages/.*/usr$" /usr final_prefix "${prefix}")
    execute_process(COMMAND "${python}" "${script}" "${final_prefix}" OUTPUT_VARIABLE site
                    RESULT_VARIABLE failed)
    if(NOT failed)
      get_filename_component(folder "${python_dir}" ABSOLUTE BASE_DIR "${prefix}")
      file(RELATIVE_PATH link "${prefix}/${site}" "${folder}")
      file(WRITE "${link_file}" "${link}\n")
      file(INSTALL "${link_file}" DESTINATION "${prefix}/${site}")
    endif()
  ]])
endif()
