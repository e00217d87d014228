#pragma once

#include <map>

#include "base/files.h"
#include "ir/model.h"
#include "tasks/cause.h"
#include "tasks/detect/output_table.h"

namespace edgewise {

/// Throws an Error unless there is a detector whose decoding can be examined.
void require_detector(const Description& model, const Path& file);

/// One image, with the heads that we get and the detections that the user does.
struct DecodedImage {
  /// From the first item of a batch.
  DecodedImage(const Description& model, std::vector<Tensor> planar_heads, Placement placement,
               std::vector<Detection> given);

  HeadValues right;
  Placement placement;
  ImageSize input;
  std::vector<Detection> given;
  // In each order of their axes. `examine_detections` fills them.
  std::vector<HeadValues> heads = {};
  std::vector<HeadValues> tables = {};
};

/// Decodes the heads in many wrong ways, and names the one that gives the user's detections. Null
/// if the right way does.
std::optional<Cause> examine_detections(std::vector<DecodedImage> images, bool has_classes);

/// Holds a decoder's settings, in JSON or YAML, against a detector. Throws an Error if the file has
/// none that it knows.
std::vector<Cause> examine_settings(const Path& path, const Description& description,
                                    Reporter& reporter);

/// What the user's own decoder has found.
struct GivenDetections {
  /// Reads what `run --json` prints, or COCO's results format. Throws an Error.
  explicit GivenDetections(const Path& path);

  /// The detections for those of `paths` that the file speaks of, by index. COCO's `image_id` is
  /// one of `ids` if there are any, and otherwise a file's name or number. Throws Invalid if an
  /// entry fits several alike.
  std::map<size_t, std::vector<Detection>> among(std::span<const Path> paths,
                                                 std::span<const int64_t> ids) const;

  std::vector<std::pair<std::string, std::vector<Detection>>> images;
  bool has_classes = true;  ///< COCO's categories have numbers of their own.
};

}  // namespace edgewise
