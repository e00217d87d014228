#pragma once

#include "decode/detector.h"

namespace edgewise {

/// A detector with its heads, as float32 NCHW.
struct HeadValues {
  Detector detector;
  std::vector<Tensor> heads;
};

/// Reads the output of a tail that lists each candidate's box, probabilities and any mask
/// coefficients, keypoints or angle. Boxes may be centres or corners, in pixels or in 0..1. Null
/// for any other tensor.
std::optional<HeadValues> read_output_table(const Detector& detector, const Tensor& table);

}  // namespace edgewise
