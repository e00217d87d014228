#pragma once

#include "formats/har/file.h"
#include "formats/layer_importer.h"

namespace edgewise::har_format {

/// The layer's outputs. Maps are NCHW on both sides. Throws Invalid if it cannot be run.
std::vector<ValueId> convert(LayerImporter& importer, const File& file, const Layer& layer,
                             std::vector<ValueId> inputs);

inline Shape planar(const Shape& shape) {
  return shape.rank() == 4 ? as_nchw(shape, Layout::nhwc) : shape;
}

}  // namespace edgewise::har_format
