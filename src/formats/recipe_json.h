#pragma once

#include "base/reflect.h"
#include "tensor/recipe.h"

namespace edgewise {

/// In the flags' own spellings and units, for `--json` and for manifests.
inline Document as_flag_values(const Recipe& recipe) {
  Document json;
  put(json, "color", recipe.color);
  put(json, "mean", recipe.mean);
  put(json, "std", recipe.deviation);
  put(json, "resize", recipe.resize_flag());
  put(json, "pad_value", recipe.pad_value);
  if (recipe.antialias) put(json, "antialias", true);
  return json;
}

}  // namespace edgewise
