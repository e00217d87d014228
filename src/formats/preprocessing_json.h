#pragma once

#include "base/reflect.h"
#include "tensor/preprocessing.h"

namespace edgewise {

/// In the flags' own spellings and units, for `--json` and for manifests.
inline Document as_flag_values(const Preprocessing& preprocessing) {
  Document json;
  put(json, "color", preprocessing.color);
  put(json, "mean", preprocessing.mean);
  put(json, "std", preprocessing.deviation);
  put(json, "resize", preprocessing.resize_flag());
  put(json, "pad_value", preprocessing.pad_value);
  if (preprocessing.antialias) put(json, "antialias", true);
  return json;
}

}  // namespace edgewise
