add_executable(fuzz mutators.cpp readers.cpp fuzz.cpp)
target_link_libraries(fuzz PRIVATE edgewise_toolchain edgewise_dependencies)
target_compile_definitions(fuzz PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
