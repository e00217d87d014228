#pragma once

#include "onnx_ops/translator.h"

namespace edgewise::onnx_format {

/// Frees each constant once it has been folded into others and nothing more can read it, so that
/// weights which are transposed or dequantized on the way in are not held twice.
class SpentConstants {
 public:
  /// The initializers must be bound already.
  SpentConstants(const Body& body, Translator& translator);

  void release_after(const FileNode& node);

 private:
  Translator& translator_;
  std::unordered_map<std::string_view, int64_t> readers_;  ///< Of each tensor, in the whole file.
  std::vector<int64_t> holds_;  ///< For each value, readers to come, and those in the graph.
  size_t nodes_seen_ = 0;
  size_t outputs_seen_ = 0;
};

}  // namespace edgewise::onnx_format
