find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE marlik_cli PkgConfig::CMOCKA)
  add_test(NAME unit.${name} COMMAND ${name})
endforeach()

# An optional reference.
find_library(CSV_LIBRARY csv)
find_path(CSV_INCLUDE_DIR csv.h)
if(CSV_LIBRARY AND CSV_INCLUDE_DIR)
  target_compile_definitions(test_fields PRIVATE HAVE_LIBCSV)
  target_include_directories(test_fields PRIVATE ${CSV_INCLUDE_DIR})
  target_link_libraries(test_fields PRIVATE ${CSV_LIBRARY})
endif()

# Job tests preload it, also into mpirun, so it stays free of the sanitizers.
add_library(inject MODULE job/inject.c)
set_target_properties(inject PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
target_link_libraries(inject PRIVATE ${CMAKE_DL_LIBS})

add_executable(covariance_probe job/covariance_probe.c)
target_link_libraries(covariance_probe PRIVATE marlik_io)

add_subdirectory(fuzz)
add_subdirectory(bench/simulation)

file(GLOB job_tests CONFIGURE_DEPENDS job/test_*.py)
foreach(source ${job_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME job.${name} COMMAND ${MARLIK_PYTHON} -m pytest -q ${source})
endforeach()

set(environment MARLIK_PROGRAM=${PROJECT_BINARY_DIR}/marlik PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
if(MARLIK_SANITIZE)
  list(APPEND environment MARLIK_SANITIZED=1 UBSAN_OPTIONS=print_stacktrace=1
       ASAN_OPTIONS=allocator_may_return_null=1)
endif()
get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                                             TIMEOUT 900)
if(MARLIK_SANITIZE)
  # These check digits, along paths that other tests take too.
  set_tests_properties(job.test_evidence_accuracy job.test_evidence_search job.test_example_configs
                       job.test_invariance PROPERTIES DISABLED TRUE)
  # In these, the cases of a test differ in their numbers, and hardly in the code that they reach.
  foreach(name bootstrap_fits bounds check default_grid_cases dependent_rows effects false_alarms
               far_targets groups isotropic logarithms loss_terms outliers predict resume transform
               tuned tuned_jobs)
    set_property(TEST job.test_${name} APPEND PROPERTY ENVIRONMENT MARLIK_FIRST_CASES=1)
  endforeach()
endif()
# The longest start first.
set_tests_properties(job.test_false_alarms job.test_default_grid_cases job.test_groups
                     job.test_install job.test_neighbours job.test_resume PROPERTIES COST 100)
