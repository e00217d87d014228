add_library(fuzz_parts OBJECT mutators.cpp readers.cpp fuzz.cpp)
target_link_libraries(fuzz_parts PUBLIC edgewise_toolchain PRIVATE edgewise_dependencies)
target_compile_definitions(fuzz_parts PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)

if(EDGEWISE_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_parts)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  # Only the linter needs them then.
  set_target_properties(fuzz_parts PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
