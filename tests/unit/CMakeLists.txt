if(CMAKE_CROSSCOMPILING)
  # Debian's library is built for the host, but it ships the sources too.
  set(googletest /usr/src/googletest/googletest)
  add_library(gtest_main STATIC ${googletest}/src/gtest-all.cc ${googletest}/src/gtest_main.cc)
  target_include_directories(gtest_main SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})
  add_library(GTest::gtest_main ALIAS gtest_main)
else()
  find_package(GTest REQUIRED)
endif()

if(EDGEWISE_RUNTIME_ONLY)
  set(sources capi_test.cpp exact_sums_test.cpp fusion_test.cpp kernels_test.cpp native_test.cpp
              pixels_test.cpp runtime_test.cpp support.cpp)
  set(library edgewise_compiler)
else()
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  set(library edgewise_models)
endif()
add_executable(unit_tests)
add_united_sources(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE ${library} GTest::gtest_main)
precompile(unit_tests gtest/gtest.h ir/builder.h ir/emulator.h ir/model.h)

# The VNNI kernels once more, for CPUs without them: simde/immintrin.h stands in for the real one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(x86 ${PROJECT_SOURCE_DIR}/src/kernels/x86)
  add_library(emulated_kernels OBJECT ${x86}/avx_vnni.cpp ${x86}/avx512.cpp
              ${x86}/avx512_vbmi.cpp)
  target_include_directories(emulated_kernels PRIVATE simde ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(emulated_kernels PRIVATE -mavx2 -mfma -O1 -Wno-psabi)
  target_compile_options(emulated_kernels PRIVATE $<$<CONFIG:Debug>:-fno-sanitize=all>)  # Saves minutes.
  target_compile_definitions(emulated_kernels PRIVATE avx_vnni_kernels=emulated_avx_vnni
                             avx512_kernels=emulated_plain_avx512 avx512_vbmi_kernels=emulated_avx512)
  set_target_properties(emulated_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(unit_tests PRIVATE emulated_kernels)
endif()

if(NOT CMAKE_CROSSCOMPILING)
  include(GoogleTest)
  gtest_discover_tests(unit_tests)
endif()
