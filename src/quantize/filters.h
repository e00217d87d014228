#pragma once

#include "ir/builder.h"

namespace edgewise {

struct IntegerFilters {
  Tensor weights;
  Tensor bias;
};

/// With a finer scale for a filter's weights, its bias would not fit an int32.
double least_filter_scale(float bias, double input_scale);

/// Float weights on the nearest levels of `storage`.
Tensor nearest_levels(const Tensor& weights, const Type& storage);
/// A float bias in steps of the input's scale times the weights'.
Tensor bias_levels(const Tensor& bias, const Type& input, const Type& weights);

/// Keeps a product in float, which quantized operands would make an integer one.
void dequantize_operands(Builder& b, Node& node);

/// Stores the constant operands of arithmetic or of a matrix product in 8 bits, as TFLite's integer
/// operators need them. A division by a constant becomes a product.
void quantize_constants(Builder& b, Node& node);

// Each of these replaces the float weights and bias of a Conv whose input is already quantized.

/// With weights of `dtype`, scaled for each output channel, or all alike.
void quantize_filters(Builder& b, Node& conv, DType dtype, bool per_channel);

/// With the integers that the weights were before an importer made them real numbers. Folding and
/// reordering have lost their scales, but not their even spacing. False if they lie on no such
/// grid.
bool restore_filters(Builder& b, Node& conv);

/// Whether a dense layer's weights have been quantized before, so that rounding them loses nothing.
bool lies_on_a_grid(const Tensor& weights);

}  // namespace edgewise
