# The toolchain's libraries. Several ship no usable CMake package, so all are found alike.
# ./dev reads the packages' names from the calls of `need`.

add_library(edgewise_dependencies INTERFACE)

# A Debian package, one of its headers, and the libraries to link.
macro(need package header)
  find_path(EDGEWISE_${package}_HEADERS ${header} PATH_SUFFIXES freetype2)
  set(found ${EDGEWISE_${package}_HEADERS})
  foreach(library ${ARGN})
    find_library(EDGEWISE_${library}_LIBRARY ${library} PATH_SUFFIXES graphviz)
    list(APPEND found ${EDGEWISE_${library}_LIBRARY})
    target_link_libraries(edgewise_dependencies INTERFACE ${EDGEWISE_${library}_LIBRARY})
  endforeach()
  if(found MATCHES "-NOTFOUND")
    list(APPEND missing ${package})
  else()
    target_include_directories(edgewise_dependencies SYSTEM INTERFACE ${EDGEWISE_${package}_HEADERS})
  endif()
endmacro()

need(libarchive-dev archive.h archive)
need(libcli11-dev CLI/CLI.hpp)
need(libexif-dev libexif/exif-data.h exif)
need(libflatbuffers-dev flatbuffers/flatbuffers.h flatbuffers)
need(libfontconfig-dev fontconfig/fontconfig.h fontconfig)
need(libfreetype-dev ft2build.h freetype)
need(libgraphviz-dev graphviz/gvc.h gvplugin_dot_layout gvc cgraph)
need(libisal-dev isa-l/igzip_lib.h isal)
need(libjpeg-dev jpeglib.h jpeg)
need(libonnx-dev onnx/onnx-ml.pb.h onnx_proto)
need(libpng-dev png.h png)
need(libprotobuf-dev google/protobuf/message.h protobuf)
need(libprotoc-dev google/protobuf/compiler/parser.h)
need(libraqm-dev raqm.h raqm)
need(libsndfile1-dev sndfile.h sndfile)
need(libsoxr-dev soxr.h soxr)
need(libstb-dev stb/stb_image.h stb)
need(libtiff-dev tiffio.h tiff)
need(libwebp-dev webp/demux.h webpdemux webp)
need(libyaml-cpp-dev yaml-cpp/yaml.h yaml-cpp)
need(nlohmann-json3-dev nlohmann/json.hpp)

# From version 22 on, its headers call Abseil.
find_package(protobuf CONFIG QUIET)
if(protobuf_FOUND)
  target_link_libraries(edgewise_dependencies INTERFACE protobuf::libprotobuf)
endif()

if(EDGEWISE_PYTHON)
  find_package(Python 3.9 COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    list(APPEND missing python3-dev)
  endif()
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR "Edgewise needs libraries that this system lacks. On Debian or Ubuntu, run:\n"
                      " sudo apt install ${missing}\n"
                      "The runtime alone needs none: -DEDGEWISE_RUNTIME_ONLY=ON.")
endif()
