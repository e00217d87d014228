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
  if (preprocessing.is_deep) put(json, "deep", true);
  return json;
}

/// What an input takes besides images and arrays of its shape.
inline void put_supply(Document& json, const Port& port) {
  if (port.audio) put(json, "audio", port.audio);
  if (!port.measures.empty()) put(json, "measures", port.measures);
  if (port.state) put(json, "state", port.state);
  if (!port.smaller_shapes.empty()) put(json, "smaller_shapes", port.smaller_shapes);
}

}  // namespace edgewise
