#pragma once

#include <unordered_map>

#include "formats/onnx/write/draft.h"
#include "formats/onnx/write/encode.h"

namespace edgewise::onnx_format {

struct DraftPort {
  std::string name;
  Term term;
};

struct Named {
  Contents contents;
  std::multimap<std::string, std::string> nodes;  ///< From the user's names to the file's.
  std::unordered_map<Term, std::string> tensors;  ///< Those that are computed.
};

/// Drops the nodes that no output needs, gives each reader of a constant a copy of its own, and
/// names everything uniquely: ports first, then what the user named, then the rest after its node.
Named name_everything(Draft draft, std::span<const DraftPort> inputs,
                      std::vector<DraftPort> outputs);

}  // namespace edgewise::onnx_format
