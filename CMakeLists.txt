cmake_minimum_required(VERSION 3.20)
project(marlik VERSION 0.3.0 LANGUAGES C
        DESCRIPTION "Bayesian evidence and bias-variance terms for a grid of regression models")

option(MARLIK_WERROR "Treat warnings as errors" OFF)
option(MARLIK_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(MARLIK_TESTS "Build the tests" OFF)
option(MARLIK_FUZZ "Link the harnesses in tests/fuzz with libFuzzer (Clang only)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -fno-math-errno $<$<BOOL:${MARLIK_WERROR}>:-Werror>)
if(MARLIK_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_options($<$<BOOL:${MARLIK_FUZZ}>:-fsanitize=fuzzer-no-link>)

add_subdirectory(src)

if(MARLIK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
