#pragma once

#include "formats/tflite/schema.h"
#include "ir/ops/pool.h"
#include "ir/ops/resize.h"

// The windows and resizes that TFLite's operators can state, which are fewer than ours.

namespace edgewise::tflite_format {

using Integers = std::vector<int64_t>;

/// The padding that makes a window stop at every `stride`-th cell; the odd cell goes last.
Slide padded_to_same(Slide slide, int64_t size);

/// The pool's window, padded at the end just as far as its last position reaches.
Window with_overhang(const Pool& pool, int64_t height, int64_t width);

/// Null if the window's padding is neither of TFLite's two.
std::optional<Border> border_of(const Window& window, int64_t height, int64_t width);

/// The cells that TFLite picks along an axis. It multiplies by a rounded step where Resize
/// divides, so on the very border between two cells they can differ.
Integers nearest_cells(Coordinates coordinates, int64_t from, int64_t to);

/// The one of TFLite's three modes that samples an image where `resize` does, if any.
std::optional<Coordinates> coordinates_of(const Resize& resize, int64_t height, int64_t width);

}  // namespace edgewise::tflite_format
