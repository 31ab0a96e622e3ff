# The scheduler under SimGrid's SMPI, whose own contexts and stacks do not suit the sanitizers.
find_library(SIMGRID_LIBRARY simgrid)
find_path(SMPI_INCLUDE_DIR smpi.h PATH_SUFFIXES smpi)
if(MARLIK_SANITIZE OR NOT SIMGRID_LIBRARY OR NOT SMPI_INCLUDE_DIR)
  return()
endif()

# The job's own sources, with some of their calls led through simulation.h.
set(cluster ${PROJECT_SOURCE_DIR}/src/cluster)
set(calls clock_gettime=smpi_clock_gettime nanosleep=smpi_nanosleep)
foreach(name study_next study_input study_accept post_send)
  list(APPEND lead_calls ${name}=simulated_${name})
endforeach()
set_source_files_properties(${cluster}/scheduler.c PROPERTIES
                            COMPILE_DEFINITIONS "${calls};${lead_calls}")
set_source_files_properties(${cluster}/event_loop.c ${cluster}/message.c ${cluster}/post.c PROPERTIES
                            COMPILE_DEFINITIONS "${calls}")

add_library(simulation MODULE main.c runner.c samples.c ${cluster}/scheduler.c ${cluster}/event_loop.c
            ${cluster}/message.c ${cluster}/post.c ${cluster}/signals.c)
target_include_directories(simulation SYSTEM PRIVATE ${SMPI_INCLUDE_DIR})
target_include_directories(simulation PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulation PRIVATE ${SIMGRID_LIBRARY} marlik_io)
target_link_options(simulation PRIVATE LINKER:-z,defs)
set_target_properties(simulation PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
