#pragma once

#include "runtime/steps/step.h"

namespace edgewise::runtime {

/// Copies rows of a convolution's input to scratch memory, padded and in a kernel's operand type,
/// so that the kernel needs no checks.
class Stager {
 public:
  /// Each element takes `element_bytes`. Rows are padded to at least `least_width` pixels. A uint16
  /// that gets one byte is split: each row has the high bytes, and then the low ones.
  Stager(const Site& site, int64_t element_bytes, int64_t least_width = 0);

  int64_t pixel_bytes() const { return pixel_bytes_; }
  int64_t row_bytes() const { return width_ * pixel_bytes_ + low_plane(); }
  int64_t low_plane() const {
    return encoding_.wide && element_bytes_ == 1 ? width_ * pixel_bytes_ : 0;
  }
  /// For that many rows of output, with room for a kernel to read a vector too far.
  int64_t bytes_for(int64_t output_rows) const;

  /// Stages what `rows` rows of output from `first` on read of one image. They may go past the end.
  void stage(const Call& call, int64_t image, int64_t first, int64_t rows, std::byte* to) const;

 private:
  int64_t input_rows(int64_t output_rows) const {
    return (output_rows - 1) * window_.y.stride + window_.y.extent();
  }
  void pad(std::byte* to, int64_t pixels) const;
  void convert(const std::byte* from, std::byte* to) const;

  const kernels::KernelSet& kernels_;
  Window window_;
  Shape in_;
  kernels::Encoding encoding_;
  int64_t pitch_;
  int64_t element_bytes_;
  int64_t pixel_bytes_;
  int64_t width_;
};

}  // namespace edgewise::runtime
