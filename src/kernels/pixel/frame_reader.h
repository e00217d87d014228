#pragma once

#include "base/thread_pool.h"
#include "kernels/dispatch.h"
#include "kernels/pixel/antialias.h"
#include "kernels/pixel/columns.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Makes one item of a model's input from frames of any size, in one pass: resizing, colour
/// conversion and normalization. Resizing is bilinear with half-pixel centres, rounded to whole
/// pixel values. After its construction, only antialiasing allocates, which is a pass of its own.
class FrameReader {
 public:
  /// `input` needs preprocessing. `dtype` is the one in which the graph takes it.
  FrameReader(const Port& input, DType dtype,
              const kernels::KernelSet& kernels = kernels::selected_kernels());

  /// Gives the input's floats quantized, with the bits that a graph would give them. `levels` is of
  /// uint8, and has the input's shape.
  FrameReader(const Port& input, const Type& levels,
              const kernels::KernelSet& kernels = kernels::selected_kernels());

  /// The next call overwrites the result.
  const Tensor& read(const Frame& given, ThreadPool* pool = nullptr);

  /// Where pixels go as bytes, if the preprocessing leaves them as they are.
  struct Bytes {
    uint8_t* first = nullptr;
    Strides strides = {};  ///< In NCHW order. Unless they are planes, the channels are adjacent.
    ColorMatrix from_rgb = {};  ///< For planes.
  };
  /// From now on it writes there, and its result is void.
  void redirect(const Bytes& bytes);
  /// Needed once someone else has written to its memory, since it leaves the padding as it is.
  void forget() { planned_.reset(); }

 private:
  /// All that stays while frames keep their form.
  void plan(const Frame& frame, const Placement& placement);
  void pad(const Placement& placement);
  uint8_t level_of(float pixel, int64_t channel) const;
  void read_row(const Frame& frame, const Span& span, int64_t y) const;
  void store_integers();

  Port input_;
  const kernels::KernelSet& kernels_;
  bool gives_pixels_;         ///< As bytes, so that it needs no floats.
  kernels::Encoding levels_;  ///< As in PixelRow.
  Tensor reals_;
  Tensor result_;
  Bytes target_;                     ///< Its strides also serve the floats.
  std::vector<ColumnPlan> columns_;  ///< Left and right, for each component.
  std::vector<float> fractions_;
  Antialiaser antialiaser_;
  std::optional<std::pair<Camera, YuvStandard>> planned_;
  kernels::PixelRow row_;  ///< But for its rows, at the top of the input.
};

/// The same for one frame.
Tensor preprocess(const Frame& frame, const Port& input, DType dtype = DType::float32);

/// Its RGB pixels at another size, as uint8 [1, H, W, 3].
Tensor stretched(const Frame& frame, ImageSize size, bool antialias = false);

/// The way back: the image that the first item of `values` shows to the model.
Image seen_in(const Tensor& values, const Port& input);

}  // namespace edgewise
