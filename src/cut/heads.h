#pragma once

#include "ir/model.h"

namespace edgewise {

struct Head {
  ValueId value;
  Role role;
  int32_t stride;
};

struct RecognisedDetector {
  Detector detector;
  std::vector<Head> heads;  ///< In the order that the decoder reads them.
};

/// Treats the tail that follows `ends` as a black box. It feeds the tail random logits and looks
/// for the reading of those tensors under which our own decoder gives the tail's every box and
/// score. So a result is proven as it is found, however the exporter spelled the arithmetic.
std::optional<RecognisedDetector> recognise_detector(const Model& model,
                                                     std::span<const ValueId> ends);

}  // namespace edgewise
