# Run at every build: writes OUTPUT, and leaves it untouched unless the version or commit changed.
set(commit "")
find_package(Git QUIET)
# A tarball has no .git, and may have been unpacked inside some other repository.
if(GIT_FOUND AND EXISTS "${SOURCE_DIR}/.git")
  execute_process(COMMAND "${GIT_EXECUTABLE}" describe --always --dirty --abbrev=12 --exclude=*
                  WORKING_DIRECTORY "${SOURCE_DIR}" OUTPUT_VARIABLE commit
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#pragma once
#define MARLIK_VERSION "@VERSION@"
#define MARLIK_COMMIT "@commit@"
]])
