#pragma once

#include "ir/builder.h"

namespace edgewise {

/// Keeps a product in float, which quantized operands would make an integer one.
void dequantize_operands(Builder& b, Node& node);

// Each of these replaces the float weights and bias of a Conv whose input is already quantized.

/// With int8 weights scaled for each output channel.
void quantize_filters(Builder& b, Node& conv);

/// With the integers that the weights were before an importer made them real numbers. Folding and
/// reordering have lost their scales, but not their even spacing. False if they lie on no such
/// grid.
bool restore_filters(Builder& b, Node& conv);

}  // namespace edgewise
