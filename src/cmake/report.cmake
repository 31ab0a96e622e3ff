# marlik-report: a launcher beside the program, in the build folder and when installed.
include(GNUInstallDirs)

# The first Python that has the report's packages. Failing that, the first of all: the build does
# not need them, so they may be installed later. Debian's packages serve only /usr/bin/python3.
function(pick_python result)
  set(probe "import importlib.util as u, sys
sys.exit(not all(map(u.find_spec, ['matplotlib', 'xarray', 'h5netcdf'])))")
  string(REPLACE ":" ";" folders "/usr/bin:$ENV{PATH}")
  if(DEFINED ENV{CONDA_PREFIX})
    list(PREPEND folders $ENV{CONDA_PREFIX}/bin)
  endif()
  set(first "")
  foreach(folder ${folders})
    if(IS_ABSOLUTE ${folder} AND EXISTS ${folder}/python3)
      execute_process(COMMAND ${folder}/python3 -c "${probe}" RESULT_VARIABLE lacking
                      OUTPUT_QUIET ERROR_QUIET)
      if(NOT lacking)
        set(${result} ${folder}/python3 PARENT_SCOPE)
        return()
      elseif(NOT first)
        set(first ${folder}/python3)
      endif()
    endif()
  endforeach()
  message(STATUS "No Python has matplotlib, xarray and h5netcdf yet, which marlik-report needs")
  set(${result} "${first}" PARENT_SCOPE)
endfunction()

if(NOT MARLIK_PYTHON)
  pick_python(python)
  if(NOT python)
    set(python python3)
  endif()
  set(MARLIK_PYTHON ${python} CACHE STRING "The Python of marlik-report and the job tests" FORCE)
endif()

function(configure_launcher path report_folder)
  configure_file(python/marlik-report.in ${path} @ONLY)
endfunction()
configure_launcher(${PROJECT_BINARY_DIR}/marlik-report ${CMAKE_CURRENT_SOURCE_DIR}/python)

# The installed one holds a relative path, so the tree can be moved.
file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR})
configure_launcher(${generated}/marlik-report "$here/${data_from_bin}/marlik/python")
install(PROGRAMS ${generated}/marlik-report TYPE BIN)
install(DIRECTORY python/ DESTINATION ${CMAKE_INSTALL_DATADIR}/marlik/python FILES_MATCHING
        PATTERN *.py PATTERN *.css REGEX "/python/marlik$" EXCLUDE
        PATTERN __pycache__ EXCLUDE PATTERN .mypy_cache EXCLUDE)
