cmake_minimum_required(VERSION 3.16)
project(EdgewiseHailo10 CXX)

find_package(HailoRT REQUIRED)
find_path(EDGEWISE_HEADERS edgewise/hailo_plugin.h HINTS ${PROJECT_SOURCE_DIR}/../../include REQUIRED)

add_library(edgewise_hailo10 MODULE plugin.cpp)
target_compile_features(edgewise_hailo10 PRIVATE cxx_std_17)
target_include_directories(edgewise_hailo10 PRIVATE ${EDGEWISE_HEADERS})
target_link_libraries(edgewise_hailo10 PRIVATE HailoRT::libhailort)
install(TARGETS edgewise_hailo10 DESTINATION lib)
