cmake_minimum_required(VERSION 3.16)
project(EdgewiseExamples C)

find_package(Edgewise REQUIRED)

add_executable(detect detect.c read_file.c)
target_link_libraries(detect Edgewise::runtime)

add_executable(camera camera.c)
target_link_libraries(camera Edgewise::runtime)

add_executable(read read.c)
target_link_libraries(read Edgewise::runtime)

# A plug-in needs only the header.
add_library(squash MODULE squash.c)
target_include_directories(squash PRIVATE
                           $<TARGET_PROPERTY:Edgewise::runtime,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(squash m)
