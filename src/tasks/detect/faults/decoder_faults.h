#pragma once

#include "decode/results.h"
#include "tasks/cause.h"
#include "tasks/detect/output_table.h"

namespace edgewise {

/// One picture, with the heads that we get and the detections that the user does.
struct DecodedPicture {
  HeadValues right;
  Placement placement;
  PictureSize input;
  std::vector<Detection> given;
  // In each order of their axes. `examine_detections` fills them.
  std::vector<HeadValues> heads = {};
  std::vector<HeadValues> tables = {};
};

/// Decodes the heads in many wrong ways, and names the one that gives the user's detections. Null
/// if the right way does.
std::optional<Cause> examine_detections(std::vector<DecodedPicture> pictures, bool has_classes);

}  // namespace edgewise
