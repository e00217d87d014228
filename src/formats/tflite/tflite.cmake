# The reader finds fields by their ids, so there is no schema to compile.
find_library(FLATBUFFERS_LIBRARY flatbuffers REQUIRED)
target_link_libraries(edgewise_toolchain PRIVATE ${FLATBUFFERS_LIBRARY})
