#pragma once

#include "base/files.h"
#include "cut/cut.h"
#include "cut/named_cut.h"

namespace edgewise {

/// The flags that steer parsing, as typed.
struct ParseFlags {
  std::vector<std::string> tensor_shapes;  ///< Each `NAME=[1,3,H,W]`.
  CutNames names;
  bool cut = true;
  bool keep_outputs = false;
  std::optional<ViewForm> views;
  std::optional<Decoder> decoder;
  std::vector<std::string> anchors;
  std::vector<std::string> strides;
  std::optional<Path> zoo;

  // Each throws an Error for a flag that cannot be read.
  InputShapes input_shapes() const;
  CutOptions cut_options() const;
};

}  // namespace edgewise
