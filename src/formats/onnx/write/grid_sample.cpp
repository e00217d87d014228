#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;

/// GridSample as a weighted sum of gathered pixels, for the opsets before 16. The points lie along
/// the last of three axes.
class Sampler {
 public:
  Sampler(Draft& d, const GridSample& op, const Terms& in)
      : d_(d), op_(op), images_(in[0]), grid_(in[1]) {}

  Term sample(const Shape& to) {
    const auto [n, channels, height, width] = d_.shape(images_).as<4>();
    const Shape points{n, 1, to[2] * to[3]};
    const std::vector<Tap> columns = taps(d_.reshape(d_.slice(grid_, 3, 0, 1), points), width);
    const std::vector<Tap> rows = taps(d_.reshape(d_.slice(grid_, 3, 1, 1), points), height);
    const Term pixels = d_.reshape(images_, {n, channels, height * width});
    Term sum = omitted;
    for (const Tap& row : rows) {
      const Term first = d_.binary(B::multiply, row.index, d_.list({width}));
      for (const Tap& column : columns) {
        const Term index =
            expanded(d_, d_.binary(B::add, first, column.index), {n, channels, points[2]});
        const Term part = d_.binary(B::multiply, d_.apply(GatherElements{2}, {pixels, index}),
                                    d_.binary(B::multiply, row.weight, column.weight));
        sum = sum == omitted ? part : d_.binary(B::add, sum, part);
      }
    }
    return d_.reshape(sum, to);
  }

 private:
  struct Tap {
    Term index;
    Term weight;
  };

  Term affine(Term x, float gain, float offset) {
    return d_.with_number(B::add, d_.with_number(B::multiply, x, gain), offset);
  }

  Term clipped(Term x, float last) { return d_.apply(Unary{{U::clip, 0, last}}, {x}); }

  Term brought_inside(Term x, float last) {
    const float margin = op_.aligns_corners ? 0 : 0.5F;
    const float span = last + 2 * margin;
    if (op_.surround == Surround::reflection && span > 0) {
      const Term phase = d_.with_number(B::modulo, d_.with_number(B::add, x, margin), 2 * span);
      x = affine(d_.unary(U::abs, d_.with_number(B::subtract, phase, span)), -1, span - margin);
    }
    return clipped(x, last);
  }

  /// Keys' kernel, as `cubic_weight` has it.
  Term cubic(Term distance, bool is_near) {
    constexpr float a = -0.75F;
    const auto [third, second, first, constant] =
        is_near ? std::array{a + 2, -a - 3, 0.0F, 1.0F} : std::array{a, -5 * a, 8 * a, -4 * a};
    Term sum = affine(distance, third, second);
    for (const float next : {first, constant}) {
      sum = d_.with_number(B::add, d_.binary(B::multiply, sum, distance), next);
    }
    return sum;
  }

  std::vector<Tap> taps(Term coordinate, int64_t size) {
    const auto last = static_cast<float>(size - 1);
    const Term x = affine(coordinate, (op_.aligns_corners ? last : last + 1) / 2, last / 2);
    const auto tap = [&](Term at, Term weight) {
      const Term inside = brought_inside(at, last);
      if (op_.surround == Surround::zeros) {
        weight = d_.apply(Select{}, {d_.apply(Compare{}, {inside, at}), weight, d_.scalar(0)});
      }
      return Tap{d_.cast(inside, DType::int64), weight};
    };
    if (op_.interpolation == Interpolation::nearest) {
      const Term at = op_.surround == Surround::zeros ? x : brought_inside(x, last);
      return {tap(d_.unary(U::round, at), d_.scalar(1))};
    }
    const int reach = op_.interpolation == Interpolation::cubic ? 2 : 1;
    const Term below = d_.unary(U::floor, x);
    std::vector<Tap> all;
    for (int step = 1 - reach; step <= reach; ++step) {
      const Term at = d_.with_number(B::add, below, static_cast<float>(step));
      const Term distance = d_.unary(U::abs, d_.binary(B::subtract, x, at));
      all.push_back(
          tap(at, reach == 1 ? affine(distance, -1, 1) : cubic(distance, step == 0 || step == 1)));
    }
    return all;
  }

  Draft& d_;
  const GridSample& op_;
  Term images_;
  Term grid_;
};

}  // namespace

Term spell(Draft& d, const GridSample& op, const Terms& in, const Type& out) {
  if (d.opset < 16) return Sampler(d, op, in).sample(out.shape);
  const bool has_prefix = d.opset < 20 && op.interpolation != Interpolation::nearest;
  return d.emit("GridSample", in, out,
                {{"mode", cat(has_prefix ? "bi" : "", op.interpolation)},
                 {"padding_mode", cat(op.surround)},
                 {"align_corners", flag(op.aligns_corners)}});
}

}  // namespace edgewise::onnx_format
