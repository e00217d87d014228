#pragma once

#include "formats/caffe/file.h"
#include "formats/layer_importer.h"

namespace edgewise::caffe_format {

using B = BinaryFunction;
using U = UnaryFunction;
using onnx_format::along_axis;
using onnx_format::compared;
using onnx_format::counting;
using onnx_format::Integers;
using onnx_format::joined;
using onnx_format::normalized_axis;
using onnx_format::reduced;
using onnx_format::require_support;
using onnx_format::scaled;
using onnx_format::sliced;
using onnx_format::small_integer;
using onnx_format::zeros;
using Tops = std::vector<ValueId>;

/// What a converter sees of one layer. Every accessor throws Invalid where the files are wrong.
struct Conversion {
  LayerImporter& importer;
  Builder& b;
  const Layer& layer;
  std::vector<ValueId> bottoms;
  std::span<const Tensor> blobs;

  Parameters operator[](const char* name) const { return layer.parameters[cat(name, "_param")]; }
  ValueId bottom(size_t index = 0) const {
    require(index < bottoms.size(), "it lacks bottom ", index);
    return bottoms[index];
  }
  Shape shape(size_t index = 0) const { return b.shape(bottom(index)); }
  int axis(int64_t stated) const { return normalized_axis(stated, shape().rank()); }
  ValueId blob(size_t index, const Shape& own) const {
    require(index < blobs.size(), "the weights have ", counted(blobs.size(), "blob"),
            " under its name");
    return importer.weights(blobs[index], own);
  }
  ValueId onnx(std::string_view op_type, std::vector<ValueId> inputs,
               onnx_format::Attributes attributes = {}) const {
    return importer.onnx(op_type, std::move(inputs), std::move(attributes));
  }
  /// `x * scale + shift`.
  ValueId affine(ValueId x, float scale, float shift) const {
    x = scaled(b, x, scale);
    return shift == 0 ? x : b.binary(B::add, x, b.scalar(shift));
  }
};

/// By the layer's type, in lower case and without underscores, as both formats then spell it.
using Converters = std::map<std::string_view, Tops (*)(const Conversion&)>;

Converters arithmetic_converters();
Converters detection_converters();
Converters movement_converters();
Converters spatial_converters();

}  // namespace edgewise::caffe_format
