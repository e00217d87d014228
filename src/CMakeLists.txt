function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# The runtime goes on the board: it needs only the standard library and threads.
sources_in(runtime_sources base tensor kernels decode ir onnx_ops runtime drivers device video
           capi)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER runtime_sources EXCLUDE REGEX "^kernels/x86/")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(FILTER runtime_sources EXCLUDE REGEX "^kernels/arm/")
endif()
add_library(edgewise_rt_objects OBJECT)
set(headers ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(edgewise_rt_objects PRIVATE ${headers})
precompile(edgewise_rt_objects)  # With none of ours, so that they get their warnings here.

add_library(edgewise_rt_static STATIC $<TARGET_OBJECTS:edgewise_rt_objects>)
target_include_directories(edgewise_rt_static PUBLIC "$<BUILD_INTERFACE:${headers}>")
# A C program's linker does not add the last two by itself.
target_link_libraries(edgewise_rt_static PUBLIC Threads::Threads ${CMAKE_DL_LIBS}
                      "$<INSTALL_INTERFACE:stdc++;m>")
set_target_properties(edgewise_rt_static PROPERTIES OUTPUT_NAME edgewise_rt EXPORT_NAME runtime_static)

add_library(edgewise_rt_shared SHARED $<TARGET_OBJECTS:edgewise_rt_objects>)
target_include_directories(edgewise_rt_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(edgewise_rt_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(edgewise_rt_shared PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/capi/exports.map)
# Folding equal functions, of which the instruction sets have many, keeps it small.
include(CheckLinkerFlag)
check_linker_flag(CXX "-fuse-ld=gold;LINKER:--icf=all" EDGEWISE_LINKER_FOLDS)
if(EDGEWISE_LINKER_FOLDS)
  target_link_options(edgewise_rt_shared PRIVATE -fuse-ld=gold LINKER:--icf=all)
endif()
set_target_properties(edgewise_rt_shared PROPERTIES OUTPUT_NAME edgewise_rt EXPORT_NAME runtime
                      SOVERSION 1)

set_property(SOURCE base/version.cpp PROPERTY COMPILE_OPTIONS
             -DEDGEWISE_VERSION="${PROJECT_VERSION}")

# GCC vectorizes loops of unknown length only at -O3.
set(hot $<$<CONFIG:Release>:-O3> $<$<CXX_COMPILER_ID:GNU>:-fno-ipa-cp-clone>)
sources_in(hot_sources kernels runtime/steps)
set_source_files_properties(${hot_sources} decode/blobs.cpp decode/chip_heads.cpp decode/dense_map.cpp
                            decode/reductions.cpp decode/text.cpp device/image_feed.cpp ir/operator.cpp
                            ir/ops/grid_sample.cpp
                            tensor/native.cpp PROPERTIES COMPILE_OPTIONS "${hot}"
                            SKIP_PRECOMPILE_HEADERS ON)
# The library must stay small, and these run only while a model is read or a call passes.
sources_in(cold_sources capi device drivers onnx_ops video)
list(REMOVE_ITEM cold_sources device/image_feed.cpp)
list(APPEND cold_sources base/cbor.cpp base/ceilings.cpp base/cores.cpp base/diagnostic.cpp
     base/document_patch.cpp base/files.cpp
     base/json.cpp base/rewrite_log.cpp base/spawn.cpp runtime/results.cpp
     ir/custom.cpp ir/model.cpp ir/onnx_node.cpp ir/serialize.cpp runtime/model_file.cpp
     decode/embedding.cpp decode/findings.cpp decode/output.cpp decode/pixel_decoders.cpp
     runtime/attention.cpp runtime/long_lines.cpp runtime/second_stage.cpp runtime/session.cpp tensor/camera.cpp tensor/preprocessing.cpp)
if(EDGEWISE_RUNTIME_ONLY)
  # Only the toolchain goes through a graph again and again, or runs whole models in the emulator.
  list(APPEND cold_sources ir/builder.cpp ir/emulator.cpp ir/epilogue.cpp ir/graph.cpp ir/levels.cpp
       ir/segments.cpp runtime/arena.cpp runtime/memory_plan.cpp runtime/schedule.cpp)
  set_property(SOURCE ir/operator.cpp PROPERTY COMPILE_OPTIONS "")
endif()
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>
                            SKIP_PRECOMPILE_HEADERS ON)
set_property(SOURCE kernels/portable/kernels.cpp PROPERTY COMPILE_OPTIONS "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")  # Where no CPU needs them.
  set_property(SOURCE kernels/portable/kernels.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()
function(instruction_set name)
  set_property(SOURCE kernels/${name}.cpp APPEND PROPERTY COMPILE_OPTIONS ${ARGN}
               "$<$<CONFIG:Release>:-fno-exceptions;-fno-asynchronous-unwind-tables>")
endfunction()
# GCC would put each of the chains that kernels/simd/four.h interleaves back in one piece.
set(interleaved $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
set(avx2 -mavx2 -mfma)
set(avx512 -mavx512bw -mavx512vl)
instruction_set(x86/avx2 ${avx2} ${interleaved})
instruction_set(x86/avx_vnni ${avx2} -mavxvnni)
instruction_set(x86/avx512 ${avx512} ${interleaved})
instruction_set(x86/avx512_vnni ${avx512} -mavx512vnni)
instruction_set(x86/avx512_vbmi ${avx512} -mavx512vnni -mavx512vbmi)
# GCC would load a tile's weights all at once, and spill the sums for them.
# The `.arch` of its assembly stays in force, so the compiler must use nothing later.
instruction_set(arm/neon -march=armv8-a $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
add_united_sources(edgewise_rt_objects ${runtime_sources})

add_executable(edgewise-rt)
add_united_sources(edgewise-rt board/arguments.cpp board/main.cpp)
target_link_libraries(edgewise-rt PRIVATE edgewise_rt_static)

# Apart from the toolchain, because the runtime's tests need it on every CPU.
sources_in(compiler_sources passes compile)
add_library(edgewise_compiler STATIC EXCLUDE_FROM_ALL)
add_united_sources(edgewise_compiler ${compiler_sources})
target_link_libraries(edgewise_compiler PUBLIC edgewise_rt_static)
precompile(edgewise_compiler base/files.h base/reflect.h ir/builder.h ir/emulator.h ir/model.h)

if(EDGEWISE_RUNTIME_ONLY)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/embedding.cmake)
embed(explanations commands/explanations.md)
# vendors/hailo/compile.py becomes `hailo_compile_py`.
file(GLOB scripts CONFIGURE_DEPENDS formats/*/*.py pipeline/*.py toolchains/*.py vendors/*/*.py)
foreach(script ${scripts})
  string(REGEX REPLACE "^.*/([^/]+)/([^/]+)\\.py$" "\\1_\\2_py" name ${script})
  embed(${name} ${script})
endforeach()
embed(caffe_schema formats/caffe/schema.proto)
foreach(shell bash fish zsh)
  embed(${shell}_completion cli/completion/edgewise.${shell})
endforeach()
foreach(kind css html js)
  file(GLOB page_files CONFIGURE_DEPENDS report/page/*.${kind} vendors/*/*.${kind})
  embed(page_${kind} ${page_files})
endforeach()

set(quantizer_loops equalize fit_layer group_fit histogram matrix patches)
list(TRANSFORM quantizer_loops REPLACE "(.+)" "quantize/\\1.cpp")
set_source_files_properties(${quantizer_loops} PROPERTIES COMPILE_OPTIONS "${hot};-fno-trapping-math"
                            SKIP_PRECOMPILE_HEADERS ON)

# In two halves, so that the unit tests can be built with the sanitizers from the first alone.
set_property(SOURCE formats/onnx/file.cpp formats/onnx/write/encode.cpp PROPERTY COMPILE_OPTIONS
             -DONNX_NAMESPACE=onnx -DONNX_ML=1)
sources_in(model_sources host formats output zoo cut data quantize)
add_library(edgewise_models STATIC)
add_united_sources(edgewise_models ${model_sources})
target_link_libraries(edgewise_models PUBLIC edgewise_compiler PRIVATE edgewise_dependencies)
target_precompile_headers(edgewise_models REUSE_FROM edgewise_compiler)
sources_in(toolchain_sources targets toolchains tasks vendors pipeline diagnose report commands)
add_library(edgewise_toolchain STATIC)
add_united_sources(edgewise_toolchain ${toolchain_sources})
target_link_libraries(edgewise_toolchain PUBLIC edgewise_models PRIVATE edgewise_dependencies)
target_precompile_headers(edgewise_toolchain REUSE_FROM edgewise_compiler)

sources_in(cli_sources cli)
list(REMOVE_ITEM cli_sources cli/main.cpp)
add_library(edgewise_cli STATIC)
add_united_sources(edgewise_cli ${cli_sources})
target_link_libraries(edgewise_cli PUBLIC edgewise_toolchain PRIVATE edgewise_dependencies)
target_precompile_headers(edgewise_cli REUSE_FROM edgewise_compiler)
add_executable(edgewise cli/main.cpp)
target_link_libraries(edgewise PRIVATE edgewise_cli)

if(EDGEWISE_PYTHON)
  add_subdirectory(python)
endif()
