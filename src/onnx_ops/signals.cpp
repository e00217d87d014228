#include <cmath>
#include <numbers>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

namespace edgewise::onnx_format {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

/// From `samples` numbers to `bins` complex ones of a transform of `length`, as a matrix with a
/// row for each result's real and imaginary part. A sample has `parts`, 1 or 2.
Tensor fourier_basis(int64_t bins, int64_t samples, int64_t parts, int64_t length,
                     bool is_inverse) {
  require(length > 0 && (parts == 1 || parts == 2),
          "a signal's last axis must have 1 or 2 elements, and its length be positive");
  Tensor basis = blank_table(Type::float32({bins, 2, samples, parts}));
  float* next = basis.mutable_view().as<float>();
  for (int64_t row = 0; row < 2 * bins; ++row) {
    for (int64_t column = 0; column < samples * parts; ++column) {
      const double turns =
          static_cast<double>(row / 2 * (column / parts) % length) / static_cast<double>(length);
      const double quarters = static_cast<double>(column % parts - row % 2) / 4;
      const double value = std::cos(full_turn * ((is_inverse ? turns : -turns) + quarters));
      *next++ = static_cast<float>(is_inverse ? value / static_cast<double>(length) : value);
    }
  }
  return basis;
}

ValueId fourier_transform(Conversion& c) {
  Builder& b = c.b;
  const int rank = c.shape(0).rank();
  const int axis = normalized_axis(
      c.has_input(2) ? constant_integer(c, 2) : c.integer("axis", c.opset >= 20 ? -2 : 1), rank);
  require(axis < rank - 1, "the last axis holds the parts of complex numbers");
  const bool is_inverse = c.flag("inverse");
  const bool gives_reals = is_inverse && c.flag("onesided");
  const int64_t size = c.shape(0)[axis];
  const int64_t length = small_integer(c.has_input(1) ? constant_integer(c, 1)
                                       : gives_reals  ? 2 * (size - 1)
                                                      : size);
  const int64_t samples = std::min(size, gives_reals ? length / 2 + 1 : length);
  const int64_t bins = c.flag("onesided") && !is_inverse ? length / 2 + 1 : length;
  const int64_t parts = c.shape(0).back();
  ValueId basis = b.constant(fourier_basis(bins, samples, parts, length, is_inverse));
  if (gives_reals) {
    // Each frequency but the lowest and the highest also stands for its mirror image.
    std::vector<float> counts(samples, 2);
    for (int64_t k = 0; k < samples; ++k) counts[k] = k == 0 || 2 * k == length ? 1 : 2;
    basis = b.binary(BinaryFunction::multiply, sliced(b, basis, 1, 0, 1),
                     b.constant(Tensor::floats({samples, 1}, counts)));
  }
  const int64_t own_parts = b.shape(basis)[1];
  const ValueId x = moved_axis(b, sliced(b, c.float_input(), axis, 0, samples), axis, rank - 2);
  Shape shape = b.shape(x).part(0, rank - 2);
  const ValueId y =
      matrix_product(b, b.reshape(x, {shape.product(), samples * parts}),
                     b.transpose(b.reshape(basis, {bins * own_parts, samples * parts}), {1, 0}));
  shape.push_back(bins);
  shape.push_back(own_parts);
  return moved_axis(b, b.reshape(y, shape), rank - 2, axis);
}

/// A convolution whose filters are the windowed waves.
ValueId short_time_transform(Conversion& c) {
  Builder& b = c.b;
  Shape shape = c.shape(0);
  if (shape.rank() == 2) shape.push_back(1);
  const auto [n, samples, parts] = shape.as<3>();
  require(c.has_input(2) || c.has_input(3), "it has neither a window nor a frame length");
  const int32_t length =
      small_integer(c.has_input(3) ? constant_integer(c, 3) : c.shape(2).product());
  const Slide slide{length, small_integer(constant_integer(c, 1))};
  const int64_t frames = slide.positions(samples);
  const int64_t bins = c.flag("onesided", true) ? length / 2 + 1 : length;
  ValueId basis = b.constant(fourier_basis(bins, length, parts, length, false));
  if (c.has_input(2)) {
    basis = b.binary(BinaryFunction::multiply, basis,
                     b.reshape(b.constant(c.constant(2)), {length, 1}));
  }
  const ValueId filters = b.reshape(moved_axis(b, basis, 3, 2), {2 * bins, parts, length, 1});
  const ValueId x =
      b.reshape(moved_axis(b, b.reshape(c.float_input(), shape), 2, 1), {n, parts, samples, 1});
  const ValueId y = b.add(Conv{{slide, {}}, 1}, {x, filters, zeros(b, {2 * bins})});
  return moved_axis(b, b.reshape(y, {n, bins, 2, frames}), 3, 1);
}

ValueId as_asked(Conversion& c, const Tensor& table) {
  const auto element = element_type(c.integer("output_datatype", 1));
  require_support(element.has_value(), "that element type");
  return c.b.cast(c.b.constant(table), element->dtype);
}

ValueId cosine_window(Conversion& c, double mean, double first, double second) {
  Tensor window = blank_table(Type::float32({constant_integer(c, 0)}));
  const auto period = static_cast<double>(window.elements() - (c.flag("periodic", true) ? 0 : 1));
  double index = 0;
  for (float& value : window.mutable_values<float>()) {
    const double angle = full_turn * index++ / period;
    value = static_cast<float>(mean - first * std::cos(angle) + second * std::cos(2 * angle));
  }
  return as_asked(c, window);
}

ValueId hamming_window(Conversion& c) {
  if (c.opset < 29) return cosine_window(c, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(c, c.real("alpha", 0.54F), c.real("beta", 0.46F), 0);
}

}  // namespace

Converters signal_converters() {
  return {
      {"BlackmanWindow", [](Conversion& c) { return cosine_window(c, 0.42, 0.5, 0.08); }},
      {"DFT", fourier_transform},
      {"HammingWindow", hamming_window},
      {"HannWindow", [](Conversion& c) { return cosine_window(c, 0.5, 0.5, 0); }},
      {"STFT", short_time_transform},
  };
}

}  // namespace edgewise::onnx_format
