#pragma once

#include <algorithm>
#include <cmath>

namespace edgewise {

/// The line `y = gain * x + offset` of least squares. Points that are not finite are left out.
class LineFit {
 public:
  void add(double x, double y) {
    if (!std::isfinite(x + y)) return;
    ++count_;
    const double dx = x - x_;
    const double dy = y - y_;
    x_ += dx / count_;
    y_ += dy / count_;
    xx_ += dx * (x - x_);
    xy_ += dx * (y - y_);
    yy_ += dy * (y - y_);
  }

  double gain() const { return xx_ > 0 ? xy_ / xx_ : 0; }
  double offset() const { return y_ - gain() * x_; }
  /// 0 if either is constant.
  double correlation() const { return xx_ > 0 && yy_ > 0 ? xy_ / std::sqrt(xx_ * yy_) : 0; }

 private:
  double count_ = 0;
  double x_ = 0;
  double y_ = 0;
  double xx_ = 0;
  double xy_ = 0;
  double yy_ = 0;
};

}  // namespace edgewise
