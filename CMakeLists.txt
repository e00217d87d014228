cmake_minimum_required(VERSION 3.25)
project(Edgewise VERSION 0.1.0 LANGUAGES CXX)

option(EDGEWISE_TESTS "Build the C++ tests" OFF)
option(EDGEWISE_RUNTIME_ONLY "Build only libedgewise_rt, which needs no other library" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Without -ffp-contract=off, the compiler could fuse multiplies and adds differently in the
# emulator and in each instruction set's kernels, and their bits would differ.
add_compile_options(-Wall -Wextra -ffp-contract=off)

add_subdirectory(src)
if(EDGEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/arm)
endif()
