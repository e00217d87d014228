#include "runtime/steps/conv/stager.h"

#include <cstring>

#include "base/aligned_buffer.h"

namespace edgewise::runtime {

Stager::Stager(const Site& site, int64_t element_bytes, int64_t least_width)
    : kernels_(site.kernels),
      window_(site.node.as<Conv>()->window),
      in_(site.input(0).shape),
      encoding_(encoding_of(site.input(0))),
      pitch_(site.pitch(site.node.inputs[0])),
      element_bytes_(element_bytes),
      pixel_bytes_(in_[3] * element_bytes),
      width_(std::max(window_.x.padded(in_[2]), least_width)) {
  check_shape({window_.y.padded(in_[1]), width_, in_[3]});
}

int64_t Stager::bytes_for(int64_t output_rows) const {
  constexpr auto vector = int64_t{buffer_alignment};
  return round_up(input_rows(output_rows) * row_bytes() + vector, vector);
}

void Stager::pad(std::byte* to, int64_t pixels) const {
  const int32_t zero = encoding_.zero_point ^ (encoding_.wide ? wide_centre : 0);
  if (pixels == 0) return;
  if (low_plane() != 0) {
    std::memset(to, encoding_.zero_point >> 8, pixels * pixel_bytes_);
    std::memset(to + low_plane(), encoding_.zero_point & UINT8_MAX, pixels * pixel_bytes_);
  } else if (element_bytes_ == 1) {
    std::memset(to, zero, pixels * pixel_bytes_);
  } else if (element_bytes_ == 2) {
    std::fill_n(reinterpret_cast<uint16_t*>(to), pixels * in_[3], zero);
  } else {
    std::fill_n(reinterpret_cast<int32_t*>(to), pixels * in_[3], zero);
  }
}

void Stager::convert(const std::byte* from, std::byte* to) const {
  kernels::Rows pixels{from, pitch_, to, pixel_bytes_, in_[2], in_[3]};
  if (low_plane() != 0) {
    kernels_.split(pixels, low_plane());
  } else if (encoding_.wide) {
    kernels_.centre(pixels, element_bytes_);
  } else if (encoding_.quantized && element_bytes_ == 2) {
    kernels_.widen(pixels);
  } else {
    pixels.length = pixel_bytes_;
    kernels_.copy(pixels);
  }
}

void Stager::stage(const Call& call, int64_t image, int64_t first, int64_t rows,
                   std::byte* to) const {
  const int64_t top = first * window_.y.stride - window_.y.pad_before;
  const int64_t left = window_.x.pad_before;
  for (int64_t y = top; y < top + input_rows(rows); ++y, to += row_bytes()) {
    if (y < 0 || y >= in_[1]) {
      pad(to, width_);
      continue;
    }
    pad(to, left);
    convert(call.inputs[0].data() + (image * in_[1] + y) * in_[2] * pitch_,
            to + left * pixel_bytes_);
    pad(to + (left + in_[2]) * pixel_bytes_, width_ - left - in_[2]);
  }
}

}  // namespace edgewise::runtime
