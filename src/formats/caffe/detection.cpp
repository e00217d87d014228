#include <cmath>

#include "formats/caffe/conversion.h"
#include "formats/selection.h"

namespace edgewise::caffe_format {
namespace {

/// Widths and heights in pixels, in the order of a cell's priors.
std::vector<Point> prior_sizes(const Parameters& p) {
  std::vector<double> ratios{1};
  for (const double ratio : p.numbers("aspect_ratio")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; })) {
      continue;
    }
    ratios.push_back(ratio);
    if (p.flag("flip")) ratios.push_back(1 / ratio);
  }
  const std::vector<double> least = p.numbers("min_size");
  const std::vector<double> most = p.numbers("max_size");
  require(!least.empty() && (most.empty() || most.size() == least.size()),
          "it needs `min_size`, and as many `max_size` or none");
  std::vector<Point> sizes;
  const auto add = [&](double side, double ratio) {
    sizes.push_back(
        {static_cast<float>(side * std::sqrt(ratio)), static_cast<float>(side / std::sqrt(ratio))});
  };
  for (size_t index = 0; index < least.size(); ++index) {
    add(least[index], 1);
    if (!most.empty()) add(std::sqrt(least[index] * most[index]), 1);
    for (const double ratio : std::span(ratios).subspan(1)) add(least[index], ratio);
  }
  return sizes;
}

/// [1, 2, 4 × priors]: their corners in 0..1, and their variances.
Tops prior_box(const Conversion& c) {
  const Parameters p = c["prior_box"];
  const std::vector<Point> sizes = prior_sizes(p);
  const auto [n, channels, rows, columns] = c.shape().as<4>();
  const auto stated = [&](const char* own, const char* both, int64_t fallback, int64_t parts) {
    return p.real(own) > 0    ? p.real(own)
           : p.real(both) > 0 ? p.real(both)
                              : static_cast<float>(fallback) / static_cast<float>(parts);
  };
  const Point image{stated("img_w", "img_size", c.shape(1).as<4>()[3], 1),
                    stated("img_h", "img_size", c.shape(1)[2], 1)};
  const Point step{stated("step_w", "step", std::lround(image[0]), columns),
                   stated("step_h", "step", std::lround(image[1]), rows)};
  const std::vector<double> variances =
      p.has("variance") ? p.numbers("variance") : std::vector{0.1};
  require(variances.size() == 1 || variances.size() == 4, "it needs one `variance` or four");
  const int64_t count = 4 * rows * columns * std::ssize(sizes);
  Tensor table = onnx_format::blank_table(Type::float32({1, 2, count}));
  const float offset = p.real("offset");
  const bool clips = p.flag("clip");
  for (int64_t i = 0; i < count; ++i) {
    const int64_t axis = i % 2;
    const int64_t cell = i / 4 / std::ssize(sizes);
    const int64_t place = axis == 0 ? cell % columns : cell / columns;
    const float reach = sizes[i / 4 % sizes.size()][axis] / (i % 4 < 2 ? -2.0F : 2.0F);
    const float edge = ((static_cast<float>(place) + offset) * step[axis] + reach) / image[axis];
    table.mutable_values<float>()[i] = clips ? std::clamp(edge, 0.0F, 1.0F) : edge;
    table.mutable_values<float>()[count + i] = static_cast<float>(variances[i % variances.size()]);
  }
  return {c.b.constant(table)};
}

ValueId decoded_corners(const Conversion& c, int64_t count) {
  Builder& b = c.b;
  const Parameters p = c["detection_output"];
  const auto priors = [&](int64_t row) {
    return b.reshape(sliced(b, b.reshape(c.bottom(2), {2, 4 * count}), 0, row, 1), {count, 4});
  };
  const auto half = [&](ValueId table, int64_t first) { return sliced(b, table, 1, first, 2); };
  ValueId shifts = b.reshape(c.bottom(), {count, 4});
  if (!p.flag("variance_encoded_in_target")) shifts = b.binary(B::multiply, shifts, priors(1));
  const ValueId size = b.binary(B::subtract, half(priors(0), 2), half(priors(0), 0));
  if (p.word("code_type") == "CORNER_SIZE") {
    shifts = b.binary(B::multiply, shifts, joined(b, {size, size}, 1));
  }
  if (p.word("code_type") != "CENTER_SIZE") return b.binary(B::add, shifts, priors(0));
  const ValueId middle = b.binary(B::add, half(priors(0), 0), scaled(b, size, 0.5F));
  const ValueId centre = b.binary(B::add, b.binary(B::multiply, half(shifts, 0), size), middle);
  const ValueId reach =
      b.binary(B::multiply, b.unary(U::exp, half(shifts, 2)), scaled(b, size, 0.5F));
  const ValueId first = b.binary(B::subtract, centre, reach);
  return joined(b, {first, b.binary(B::add, centre, reach)}, 1);
}

/// [1, 1, keep_top_k, 7]: rows of image, label, score and corners, best first. Unused rows are 0.
Tops detection_output(const Conversion& c) {
  Builder& b = c.b;
  const Parameters p = c["detection_output"];
  const Parameters nms = p["nms_param"];
  const int64_t background = p.integer("background_label_id") + 1;
  require_support(p.flag("share_location") && nms.real("eta") == 1 && c.bottoms.size() == 3,
                  "a box for each class, `eta`, or a refining bottom");
  require_support(c.shape()[c.axis(0)] == 1 && (background == 0 || background == 1),
                  "a batch, or a background that is not the first class,");
  const int64_t count = c.shape().product() / 4;
  const int64_t classes = p.integer("num_classes") - background;
  const ValueId corners = decoded_corners(c, count);
  ValueId scores =
      sliced(b, b.reshape(c.bottom(1), {count, classes + background}), 1, background, classes);
  const int64_t best = nms.integer("top_k") > 0 ? std::min(nms.integer("top_k"), count) : count;
  if (best < count) {
    const ValueId by_class = b.transpose(scores, {1, 0});
    const ValueId places = b.add(TopK{best}, {by_class});
    const ValueId values = b.add(GatherElements{1}, {by_class, places});
    scores = b.transpose(
        b.add(ScatterElements{1, {}}, {zeros(b, {classes, count}), places, values}), {1, 0});
  }
  const int32_t rows =
      small_integer(p.integer("keep_top_k") > 0 ? p.integer("keep_top_k") : best * classes);
  const float least = std::max(p.real("confidence_threshold"), 1e-30F);
  const ValueId kept =
      add_selection(b, {rows, least, nms.real("nms_threshold"), rows}, corners, scores);
  const auto column = [&](int64_t first, int64_t width = 1) {
    return sliced(b, kept, 1, first, width);
  };
  const ValueId labels = background == 0 ? column(4) : b.binary(B::add, column(4), column(6));
  return {b.reshape(joined(b, {zeros(b, {rows, 1}), labels, column(5), column(0, 4)}, 1),
                    {1, 1, rows, 7})};
}

ValueId regions_of(const Conversion& c) {
  return c.b.reshape(c.bottom(1), {c.shape(1).product() / 5, 5});
}

Tops roi_pooling(const Conversion& c) {
  const Parameters p = c["roi_pooling"];
  return {c.b.add(RoiPool{small_integer(p.integer("pooled_h")),
                          small_integer(p.integer("pooled_w")), p.real("spatial_scale")},
                  {c.bottom(), regions_of(c)})};
}

/// [bins, pixels, regions]: the share that each pixel of an axis has in each bin's mean.
ValueId bin_shares(const Conversion& c, int64_t axis, int64_t bins, int64_t pixels) {
  Builder& b = c.b;
  const float scale = c["psroi_pooling"].real("spatial_scale");
  const auto edge = [&](int64_t column, float further) {
    const ValueId own = b.transpose(sliced(b, regions_of(c), 1, column, 1), {1, 0});
    return c.affine(b.unary(U::floor, c.affine(own, 1, 0.5F)), scale, further * scale);
  };
  const ValueId start = edge(1 + axis, 0);
  const ValueId length =
      b.binary(B::maximum, b.binary(B::subtract, edge(3 + axis, 1), start), b.scalar(0.1F));
  const ValueId size = b.binary(B::divide, length, b.scalar(static_cast<float>(bins)));
  const auto border = [&](U rounding, float further) {
    const ValueId index = c.affine(b.cast(counting(b, {bins, 1, 1}), DType::float32), 1, further);
    return b.unary(rounding, b.binary(B::add, b.binary(B::multiply, index, size), start));
  };
  const ValueId places = b.cast(counting(b, {pixels, 1}), DType::float32);
  const ValueId begun = compared(b, Comparison::less_or_equal, border(U::floor, 0), places);
  const ValueId inside =
      b.cast(b.binary(B::minimum, begun, compared(b, Comparison::less, places, border(U::ceil, 1))),
             DType::float32);
  return b.binary(B::divide, inside,
                  b.binary(B::maximum, reduced(b, Reduction::sum, inside, {1}), b.scalar(1)));
}

/// R-FCN's: each bin is the mean of a channel of its own.
Tops position_pooling(const Conversion& c) {
  Builder& b = c.b;
  const auto [n, channels, height, width] = c.shape().as<4>();
  const int64_t bins = c["psroi_pooling"].integer("group_size");
  const int64_t maps = c["psroi_pooling"].integer("output_dim");
  const int64_t regions = b.shape(regions_of(c))[0];
  require_support(n == 1, "a batch");
  const ValueId x = b.reshape(c.bottom(), {maps, bins, bins, height, width});
  const ValueId by_row = b.add(MatMul{}, {x, bin_shares(c, 0, bins, width)});
  const ValueId rows = b.reshape(bin_shares(c, 1, bins, height), {bins, 1, height, regions});
  const ValueId means = reduced(b, Reduction::sum, b.binary(B::multiply, by_row, rows), {3});
  return {b.transpose(b.reshape(means, {maps, bins, bins, regions}), {3, 0, 1, 2})};
}

}  // namespace

Converters detection_converters() {
  return {{"detectionoutput", detection_output},
          {"priorbox", prior_box},
          {"psroipooling", position_pooling},
          {"roipooling", roi_pooling}};
}

}  // namespace edgewise::caffe_format
