execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
                OUTPUT_VARIABLE numpy_headers OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_library(edgewise_python MODULE)
target_compile_definitions(edgewise_python PRIVATE Py_LIMITED_API=0x03090000)
add_united_sources(edgewise_python ${sources})
target_include_directories(edgewise_python SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(edgewise_python PRIVATE edgewise_cli Python::Module)
set(package ${PROJECT_BINARY_DIR}/python/edgewise)
set_target_properties(edgewise_python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

# So that the package can be imported from the build folder.
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/edgewise edgewise/*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/edgewise/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)

# A flag is declared once, in the program.
set(writing ${PROJECT_SOURCE_DIR}/cmake/write_flags.py $<TARGET_FILE:edgewise>
    ${CMAKE_CURRENT_SOURCE_DIR}/edgewise/verbs.py)
add_custom_command(OUTPUT ${package}/flags.py DEPENDS ${writing}
                   COMMAND Python::Interpreter ${writing} ${package}/flags.py)
add_custom_target(edgewise_flags DEPENDS ${package}/flags.py)
add_dependencies(edgewise_python edgewise_flags)
