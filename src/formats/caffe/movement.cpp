#include "formats/caffe/conversion.h"

namespace edgewise::caffe_format {
namespace {

Tops copies(const Conversion& c) {
  Tops tops(c.layer.node.outputs.size(), c.bottom());
  return tops;
}

Tops concat(const Conversion& c) {
  const Parameters p = c["concat"];
  return {joined(c.b, c.bottoms, c.axis(p.integer(p.has("concat_dim") ? "concat_dim" : "axis")))};
}

Tops slice(const Conversion& c) {
  const Parameters p = c["slice"];
  const int axis = c.axis(p.integer(p.has("slice_dim") ? "slice_dim" : "axis"));
  const int64_t length = c.shape()[axis];
  const int64_t parts = std::ssize(c.layer.node.outputs);
  Integers ends = p.integers("slice_point");
  require(ends.empty() ? parts > 0 && length % parts == 0 : std::ssize(ends) + 1 == parts,
          "an axis of ", length, " does not give its ", counted(parts, "top"));
  while (std::ssize(ends) < parts) ends.push_back(length / parts * (std::ssize(ends) + 1));
  ends.back() = length;
  Tops tops;
  int64_t start = 0;
  for (const int64_t end : ends) {
    tops.push_back(sliced(c.b, c.bottom(), axis, start, end - start));
    start = end;
  }
  return tops;
}

Tops crop(const Conversion& c) {
  const int first = c.axis(c["crop"].integer("axis"));
  const Integers offsets = c["crop"].integers("offset");
  require(c.shape(1).rank() == c.shape().rank() &&
              (offsets.size() <= 1 || std::ssize(offsets) == c.shape().rank() - first),
          "its bottoms or offsets do not fit each other");
  Slice part = Slice::whole(c.shape());
  for (int axis = first; axis < c.shape().rank(); ++axis) {
    part = part.along(axis, offsets.empty() ? 0 : offsets[(axis - first) % offsets.size()],
                      c.shape(1)[axis]);
  }
  return {c.b.slice(c.bottom(), part)};
}

/// With the axes from `first` to before `end` replaced. 0 keeps a size, and -1 takes the rest.
ValueId with_axes(const Conversion& c, int64_t first, int64_t end, const Integers& sizes) {
  const Shape from = c.shape();
  require(first >= 0 && first <= end && end <= from.rank(), "its axes do not fit the shape ", from);
  Integers shape(from.begin(), from.begin() + first);
  append(shape, sizes);
  append(shape, from.part(end, from.rank()));
  return c.onnx("Reshape",
                {c.bottom(), c.b.constant(Tensor::integers({std::ssize(shape)}, shape))});
}

Tops reshape(const Conversion& c) {
  const Parameters p = c["reshape"];
  const int64_t first = p.integer("axis") + (p.integer("axis") < 0 ? c.shape().rank() + 1 : 0);
  return {with_axes(c, first,
                    p.integer("num_axes") < 0 ? c.shape().rank() : first + p.integer("num_axes"),
                    p["shape"].integers("dim"))};
}

Tops flatten(const Conversion& c) {
  return {with_axes(c, c.axis(c["flatten"].integer("axis")),
                    c.axis(c["flatten"].integer("end_axis")) + 1, {-1})};
}

Tops permute_axes(const Conversion& c) {
  Integers order = c["permute"].integers("order");
  for (int64_t axis = 0; axis < c.shape().rank(); ++axis) {
    if (!contains(order, axis)) order.push_back(axis);
  }
  return {c.onnx("Transpose", {c.bottom()}, {{"perm", order}})};
}

Tops tile(const Conversion& c) {
  Integers repeats(c.shape().rank(), 1);
  repeats[c.axis(c["tile"].integer("axis"))] = c["tile"].integer("tiles");
  return {
      c.onnx("Tile", {c.bottom(), c.b.constant(Tensor::integers({std::ssize(repeats)}, repeats))})};
}

Tops pass_through(const Conversion& c) {
  const Parameters p = c["pass_through"];
  require_support(p.integer("block_height") == p.integer("block_width"),
                  "a block that is not square");
  return {c.onnx("SpaceToDepth", {c.bottom()}, {{"blocksize", p.integer("block_height")}})};
}

Tops shuffle_channels(const Conversion& c) {
  return {c.b.add(
      Shuffle{Shuffling::channel_shuffle, small_integer(c["shuffle_channel"].integer("group"))},
      {c.bottom()})};
}

}  // namespace

Converters movement_converters() {
  return {{"concat", concat},
          {"crop", crop},
          {"dropout", copies},
          {"flatten", flatten},
          {"passthrough", pass_through},
          {"permute", permute_axes},
          {"reshape", reshape},
          {"shufflechannel", shuffle_channels},
          {"silence", copies},
          {"slice", slice},
          {"split", copies},
          {"tile", tile}};
}

}  // namespace edgewise::caffe_format
