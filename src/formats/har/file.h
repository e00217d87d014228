#pragma once

#include "formats/file_bytes.h"
#include "formats/source.h"

namespace edgewise::har_format {

struct Layer {
  SourceNode node;  ///< A layer whose outputs differ has a tensor `NAME:i` for each.
  std::string type;
  Document parameters;
  std::vector<Shape> shapes;  ///< Of its outputs, with a batch of 1 and the channels last.
};

/// The float network in a Hailo archive.
struct File {
  std::vector<Layer> inputs;
  std::vector<Layer> layers;  ///< In running order.
  std::vector<std::string> outputs;
  std::map<std::string, FileBytes> arrays;  ///< The members of its .npz file.
  std::string state;
};

/// Throws Invalid.
File parse_file(std::string_view bytes);

}  // namespace edgewise::har_format
