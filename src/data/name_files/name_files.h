#pragma once

#include "base/document.h"

// The forms in which people keep class names. Each reader throws Invalid.

namespace edgewise::name_files {

struct Name {
  int64_t number = 0;  ///< The file's own, or else the name's place.
  std::string text;
  bool is_parent = false;  ///< Of the other categories, and no class itself.
};
using Names = std::vector<Name>;

/// Plain or numbered lines, synsets, or CVAT's label map.
Names in_lines(std::string_view text, int32_t classes);

/// A list or a map, alone or under one of the usual keys.
Names in_document(const Document& document);

/// TensorFlow's `label_map.pbtxt`.
bool is_label_map(std::string_view text);
Names in_label_map(std::string_view text);

}  // namespace edgewise::name_files
