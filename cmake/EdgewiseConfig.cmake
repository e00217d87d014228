# Gives Edgewise::runtime and Edgewise::runtime_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/EdgewiseTargets.cmake)
