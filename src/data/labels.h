#pragma once

#include <map>

#include "base/files.h"
#include "ir/model.h"

namespace edgewise {

/// Lines of `file index`. The index is the last word, so a file name may hold blanks.
std::map<std::string, int32_t> read_class_labels(const Path& path, int32_t classes);

struct LabelledBox {
  int32_t class_index = 0;
  std::array<double, 4> box{};  ///< Left, top, width, height.
  bool crowd = false;
};

struct LabelledPicture {
  int64_t id = 0;
  std::vector<LabelledBox> boxes;
};

/// A COCO instances file, by file name. Categories become the model's classes by name where the
/// model has all their names, and otherwise in the order of their ids.
std::map<std::string, LabelledPicture> read_coco_labels(const Path& path, const Description& model,
                                                        Reporter& reporter);

}  // namespace edgewise
