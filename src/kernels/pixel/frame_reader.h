#pragma once

#include "base/thread_pool.h"
#include "kernels/dispatch.h"
#include "kernels/pixel/antialias.h"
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

  /// The next call overwrites the result.
  const Tensor& read(const Frame& given, ThreadPool* pool = nullptr);

 private:
  /// For the columns from `first` on that the frame covers.
  void plan_columns(const Frame& frame, const Span& span, int64_t first, int64_t count);
  void read_row(const Frame& frame, const Span& span, int64_t y, kernels::PixelRow row,
                int64_t first);
  void store_integers();

  Port input_;
  const kernels::KernelSet& kernels_;
  Tensor reals_;
  Tensor result_;
  Strides strides_;
  std::array<std::vector<int32_t>, 3> lefts_;
  std::array<std::vector<int32_t>, 3> rights_;
  std::vector<float> fractions_;
  Antialiaser antialiaser_;
};

/// The same for one frame.
Tensor preprocess(const Frame& frame, const Port& input, DType dtype = DType::float32);

/// The way back: the image that the first item of `values` shows to the model.
Image seen_in(const Tensor& values, const Port& input);

}  // namespace edgewise
