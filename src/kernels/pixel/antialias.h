#pragma once

#include "kernels/pixel/frame.h"

namespace edgewise {

/// Resizes frames with a triangle that widens as they shrink, as Pillow's bilinear filter does.
/// It allocates only for a frame that is larger than all before it.
class Antialiaser {
 public:
  /// The part of `frame` that lies in an input of `size`, at the input's scale. `placement` becomes
  /// that of the result, which is valid until the next call.
  Frame resize(const Frame& frame, Placement& placement, ImageSize size);

 private:
  /// For each position along one axis, the weights of the pixels from `first` on.
  struct Filter {
    std::vector<int64_t> firsts;
    std::vector<float> weights;
    int64_t taps = 0;

    /// `span` becomes that of the result.
    void plan(Span& span, int64_t size);
  };

  void sum_rows(const Frame::Component& component, int64_t y);

  Filter across_;
  Filter down_;
  std::vector<float> sums_;
  std::string pixels_;
};

}  // namespace edgewise
