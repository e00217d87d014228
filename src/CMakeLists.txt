function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# The runtime goes on the board: it needs only the standard library and threads.
find_package(Threads REQUIRED)
sources_in(runtime_sources base tensor kernels decode ir onnx runtime)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER runtime_sources EXCLUDE REGEX "^kernels/x86/")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(FILTER runtime_sources EXCLUDE REGEX "^kernels/arm/")
endif()
add_library(edgewise_rt STATIC ${runtime_sources})
target_include_directories(edgewise_rt PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(edgewise_rt PUBLIC Threads::Threads)

set_property(SOURCE base/version.cpp PROPERTY COMPILE_DEFINITIONS
             EDGEWISE_VERSION="${PROJECT_VERSION}")

# GCC vectorizes loops of unknown length only at -O3.
sources_in(hot_sources kernels runtime/steps)
set_source_files_properties(${hot_sources} ir/operator.cpp PROPERTIES COMPILE_OPTIONS -O3)
function(instruction_set name)
  set_property(SOURCE kernels/${name}.cpp APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()
instruction_set(x86/avx2 -mavx2 -mfma)
instruction_set(x86/avx_vnni -mavx2 -mfma -mavxvnni)
instruction_set(x86/avx512 -mavx512bw -mavx512vl)
instruction_set(x86/avx512_vnni -mavx512bw -mavx512vl -mavx512vnni)
instruction_set(x86/avx512_vbmi -mavx512bw -mavx512vl -mavx512vnni -mavx512vbmi)
instruction_set(arm/neon_dotprod -march=armv8.2-a+dotprod)

# Apart from the toolchain, because the runtime's tests need it on every CPU.
sources_in(compiler_sources passes compile)
add_library(edgewise_compiler STATIC EXCLUDE_FROM_ALL ${compiler_sources})
target_link_libraries(edgewise_compiler PUBLIC edgewise_rt)

if(EDGEWISE_RUNTIME_ONLY)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PICTURES REQUIRED IMPORTED_TARGET libturbojpeg spng)

# Debian ships no usable CMake package for ONNX or OpenCV. FlatBuffers is needed without flatc.
find_library(FLATBUFFERS_LIBRARY flatbuffers REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
find_library(OPENCV_CORE_LIBRARY opencv_core REQUIRED)
find_library(OPENCV_IMGPROC_LIBRARY opencv_imgproc REQUIRED)
find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)

# Makes a text file the string `embedded::NAME`, in <embedded/NAME.h>.
function(embed name path)
  file(READ ${path} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(CONFIGURE OUTPUT generated/embedded/${name}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace edgewise::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
endfunction()
embed(diagnostics_page ${PROJECT_SOURCE_DIR}/docs/diagnostics.md)
embed(reference_script ${CMAKE_CURRENT_SOURCE_DIR}/flow/reference.py)
# targets/hailo/compile.py becomes `hailo_compile_py`.
file(GLOB bundle_scripts CONFIGURE_DEPENDS targets/*/*.py targets/*/*.sh)
foreach(script ${bundle_scripts})
  string(REGEX REPLACE "^.*/([^/]+)/([^/]+)\\.(..)$" "\\1_\\2_\\3" name ${script})
  embed(${name} ${script})
endforeach()

sources_in(toolchain_sources formats zoo cut data quantize targets diagnose report flow)
add_library(edgewise_toolchain STATIC ${toolchain_sources})
target_include_directories(edgewise_toolchain SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR}
                           ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(edgewise_toolchain
  PUBLIC edgewise_compiler
  PRIVATE LibArchive::LibArchive nlohmann_json::nlohmann_json PkgConfig::PICTURES yaml-cpp
          ${FLATBUFFERS_LIBRARY} ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf
          ${OPENCV_IMGPROC_LIBRARY} ${OPENCV_CORE_LIBRARY})
set_property(SOURCE formats/onnx/file.cpp formats/onnx/write/encode.cpp PROPERTY
             COMPILE_DEFINITIONS ONNX_NAMESPACE=onnx ONNX_ML=1)
set(quantizer_loops equalize fit_layer group_fit histogram matrix patches)
list(TRANSFORM quantizer_loops REPLACE "(.+)" "quantize/\\1.cpp")
set_property(SOURCE ${quantizer_loops} PROPERTY COMPILE_OPTIONS -O3 -fno-trapping-math)

sources_in(cli_sources cli)
add_executable(edgewise ${cli_sources})
target_link_libraries(edgewise PRIVATE edgewise_toolchain CLI11::CLI11)
