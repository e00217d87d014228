cmake_minimum_required(VERSION 3.25)

# Before project(), which would fill them in. Hot files ask for -O3 themselves.
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
project(Edgewise VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Gets a trained ONNX or TFLite model onto an edge device")

option(EDGEWISE_TESTS "Build the C++ tests" OFF)
option(EDGEWISE_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(EDGEWISE_PYTHON "Build the Python package" OFF)
option(EDGEWISE_RUNTIME_ONLY "Build only libedgewise_rt, which needs no other library" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # Graphviz keeps its layouts in a folder of their own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share the cache. Comments count, since a
  # precompiled header knows a `#pragma once` file by its bytes.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_COMMENTS=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

# Without -ffp-contract=off, the compiler could fuse multiplies and adds differently in the
# emulator and in each instruction set's kernels, and their bits would differ.
add_compile_options(-Wall -Wextra -ffp-contract=off -ffunction-sections -fdata-sections)
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")  # For ccache.
add_link_options(LINKER:--gc-sections)

find_package(Threads REQUIRED)
if(NOT EDGEWISE_RUNTIME_ONLY)
  include(cmake/dependencies.cmake)
endif()

include(cmake/compiling.cmake)
add_subdirectory(src)
include(cmake/packages.cmake)
if(EDGEWISE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/arm)
  add_subdirectory(tests/stand_ins)
endif()
if(EDGEWISE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
