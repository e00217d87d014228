#pragma once

#include "data/labels.h"

namespace edgewise {

/// PaddleOCR's lists, in which each line has an image's path, a tab, and a label. `read` turns that
/// into a truth, and may throw Invalid.
Truths read_listed_labels(const ImageSet& images, const Path& list, const std::string& help,
                          FunctionRef<Truth(std::string_view)> read, Reporter& reporter);

}  // namespace edgewise
