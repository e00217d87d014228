#pragma once

#include "base/files.h"
#include "cut/named_cut.h"

namespace edgewise {

/// The flags that steer parsing, as typed.
struct ParseFlags {
  std::vector<std::string> tensor_shapes;  ///< Each `NAME=[1,3,H,W]`.
  CutNames names;
  bool cut = true;
  bool keep_outputs = false;
  std::optional<ViewForm> views;
  std::optional<std::string> decoder;  ///< One of a task's `families`.
  std::vector<std::string> anchors;
  std::vector<std::string> strides;
  std::optional<Path> zoo;

  /// Throws an Error for a shape that cannot be read.
  InputShapes input_shapes() const;
  /// Throws an Error if flags contradict each other.
  void check() const;
};

}  // namespace edgewise
