# Most of a build's time would go to the same headers and templates, again for each file.

# In brackets, the headers have no path to spoil the cache.
function(precompile target)
  set(headers algorithm array cmath cstring deque filesystem functional map memory mutex numeric
              optional set span string unordered_map unordered_set variant vector ${ARGN})
  list(TRANSFORM headers REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# Gives the target these sources, with those of one folder and the same options as a single unit.
# CMake's own unity build has absolute paths, which would keep checkouts from sharing the cache.
function(add_united_sources target)
  set(inherited COMPILE_OPTIONS SKIP_PRECOMPILE_HEADERS)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    get_property(options SOURCE ${source} PROPERTY COMPILE_OPTIONS)
    string(MD5 digest "${target}${options}")
    string(SUBSTRING ${digest} 0 4 digest)
    string(MAKE_C_IDENTIFIER "_${folder}_${digest}" unit)
    list(APPEND units ${unit})
    list(APPEND members${unit} ${source})
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit ${units})
    list(GET members${unit} 0 first)
    if(first STREQUAL members${unit})
      target_sources(${target} PRIVATE ${first})
      continue()
    endif()
    # Clang's analyzer looks into included sources only under this name.
    set(path ${CMAKE_CURRENT_BINARY_DIR}/UnifiedSource${unit}.cpp)
    list(TRANSFORM members${unit} REPLACE "(.+)"
         "#include \"\\1\"  // NOLINT(bugprone-suspicious-include)\n" OUTPUT_VARIABLE lines)
    string(JOIN "" text ${lines})
    file(CONFIGURE OUTPUT ${path} CONTENT "${text}")
    target_sources(${target} PRIVATE ${path})
    foreach(property ${inherited})
      get_property(value SOURCE ${first} PROPERTY ${property})
      set_property(SOURCE ${path} PROPERTY ${property} ${value})
    endforeach()
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
