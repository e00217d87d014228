#pragma once

#include "base/integers.h"
#include "tensor/shape.h"

namespace edgewise {

/// How a kernel slides along one axis.
struct Slide {
  int32_t kernel = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t pad_before = 0;
  int32_t pad_after = 0;

  int64_t extent() const { return (int64_t{kernel} - 1) * dilation + 1; }
  int64_t padded(int64_t size) const { return size + pad_before + pad_after; }
  bool pads() const { return pad_before != 0 || pad_after != 0; }

  void check() const {
    require(kernel > 0 && stride > 0 && dilation > 0,
            "kernel, stride and dilation must be positive");
  }

  int64_t positions(int64_t size) const {
    check();
    require(pad_before >= 0 && pad_after >= 0, "padding must not be negative");
    require(size > 0 && padded(size) >= extent(), "a window of ", extent(),
            " does not fit an axis of ", size);
    return (padded(size) - extent()) / stride + 1;
  }

  static void fields(auto& self, auto&& field) {
    field("kernel", self.kernel);
    field("stride", self.stride);
    field("dilation", self.dilation);
    field("pad_before", self.pad_before);
    field("pad_after", self.pad_after);
  }
};

struct Window {
  Slide y;
  Slide x;

  int64_t taps() const { return int64_t{y.kernel} * x.kernel; }

  static void fields(auto& self, auto&& field) {
    field("y", self.y);
    field("x", self.x);
  }
};

}  // namespace edgewise
