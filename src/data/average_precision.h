#pragma once

#include "data/labels.h"

namespace edgewise {

struct ScoredPicture {
  const LabelledPicture* labels = nullptr;
  std::vector<Detection> detections;  ///< Best first.
};

/// In percent.
struct AveragePrecision {
  double map = 0;    ///< Over the overlaps 0.5 to 0.95.
  double map50 = 0;  ///< At overlap 0.5.
};

/// COCO's box metric over all object sizes, averaged over the classes that have objects.
/// Null if there are no objects at all.
std::optional<AveragePrecision> average_precision(std::vector<ScoredPicture> pictures,
                                                  int32_t classes);

}  // namespace edgewise
