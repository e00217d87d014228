add_library(edgewise_embedded STATIC)
set_target_properties(edgewise_embedded PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(edgewise_embedded SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(edgewise_dependencies INTERFACE edgewise_embedded)

# Makes text files, one after another, the string `embedded::NAME`, which <embedded/NAME.h> declares.
# The text is compiled apart, so that a change to it rebuilds none of its readers.
function(embed name)
  set(text "")
  foreach(path ${ARGN})
    file(READ ${path} part)
    string(APPEND text "${part}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded/${name})
  file(CONFIGURE OUTPUT ${stem}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace edgewise::embedded {
extern const std::string_view @name@;
}
]])
  file(CONFIGURE OUTPUT ${stem}.cpp @ONLY CONTENT [[
#include <embedded/@name@.h>
using namespace std::literals;
constinit const std::string_view edgewise::embedded::@name@ = R"embedded(@text@)embedded"sv;
]])
  target_sources(edgewise_embedded PRIVATE ${stem}.cpp)
endfunction()
