#include "ir/ops/top_k.h"

#include <cmath>
#include <numeric>

namespace edgewise {
namespace {

template <class T>
bool is_above(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a)) return !std::isnan(b);
  }
  return a > b;
}

/// `best` is a heap with the weakest choice on top, until it is sorted.
template <class T>
void choose(std::span<const T> line, bool largest, std::span<int64_t> best) {
  const auto wins = [&](int64_t a, int64_t b) {
    if (is_above(line[a], line[b])) return largest;
    return is_above(line[b], line[a]) ? !largest : a < b;
  };
  std::iota(best.begin(), best.end(), 0);
  std::make_heap(best.begin(), best.end(), wins);
  for (int64_t position = std::ssize(best); position < std::ssize(line); ++position) {
    if (!wins(position, best.front())) continue;
    std::pop_heap(best.begin(), best.end(), wins);
    best.back() = position;
    std::push_heap(best.begin(), best.end(), wins);
  }
  std::sort_heap(best.begin(), best.end(), wins);
}

}  // namespace

Type TopK::infer(Types in) const {
  Shape shape = in[0].shape;
  check_axis(0, shape);
  require(k >= 0 && k <= shape.back(), "an axis of ", shape.back(), " has no ", k,
          " best elements");
  shape[shape.rank() - 1] = k;
  return {DType::int64, shape, {}};
}

void TopK::evaluate(Inputs in, View output) const {
  const int64_t size = in[0].shape().back();
  const int64_t lines = k > 0 ? output.elements() / k : 0;
  with_element_type(in[0].type().dtype, [&]<class T>(T) {
    for (int64_t line = 0; line < lines; ++line) {
      choose(std::span(in[0].as<T>() + line * size, size), largest,
             std::span(output.as<int64_t>() + line * k, k));
    }
  });
}

}  // namespace edgewise
