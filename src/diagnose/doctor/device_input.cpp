#include "diagnose/doctor/input_views.h"

#include "data/dumps/line_fit.h"
#include "diagnose/doctor/candidates.h"

namespace edgewise {
namespace {

/// Of plane `a_plane` of `a` on one of `b`, at some thousand places.
LineFit fit_planes(const Tensor& a, int64_t a_plane, const Tensor& b, int64_t b_plane) {
  const int64_t area = a.elements() / a.shape()[0];
  LineFit line;
  for (int64_t i = 0; i < std::min<int64_t>(area, 8192); ++i) {
    const int64_t at = area <= 8192 ? i : i * 104'729 % area;
    line.add(b.values<float>()[b_plane * area + at], a.values<float>()[a_plane * area + at]);
  }
  return line;
}

/// 0 if each channel is a rising line of the image's.
double misfit(const Tensor& seen, const Tensor& image, bool swapped) {
  const int64_t channels = seen.shape()[0];
  double sum = 0;
  for (int64_t c = 0; c < channels; ++c) {
    sum += 1 - fit_planes(seen, c, image, swapped ? channels - 1 - c : c).correlation();
  }
  return sum / static_cast<double>(channels);
}

struct Explanation {
  double cost = HUGE_VAL;
  double misfit = 1;
  std::string image = {};
  const InputView* view = nullptr;
  Preprocessing resize = {};
  bool swapped = false;
  std::optional<Tensor> pixels = {};
};

Explanation explain(std::span<const InputView> views, const Sample& sample, const Port& port) {
  Explanation best;
  const Preprocessing& right = port.preprocessing.value();
  const Image image = sample.image.value().pixels();
  for (const Preprocessing& resize : with_each_resize(right, port, true)) {
    const Tensor pixels = resized_pixels(Frame(image), port, resize);
    for (const InputView& view : views) {
      for (const bool swapped : {false, true}) {
        const double own = misfit(view.pixels, pixels, swapped);
        // Each fault must earn its place: libraries resize a little differently.
        const double cost = (own + 1e-4) * (resize == right ? 1 : 2) * (swapped ? 1.15 : 1) *
                            (view.causes.empty() ? 1 : 1.5);
        if (cost < best.cost) best = {cost, own, sample.name, &view, resize, swapped, pixels};
      }
    }
  }
  return best;
}

float rounded(double value) {
  const double unit = std::pow(10, std::floor(std::log10(std::max(std::abs(value), 1e-3))) - 2);
  return static_cast<float>(std::round(value / unit) * unit);
}

/// Between the two ranges of YUV, values change by 219 to 255 about 16.
std::optional<Cause> wrong_yuv_range(const LineFit& line, const Port& port, bool is_yuv) {
  const double gain = line.gain();
  const double offset = line.offset();
  const bool is_dull = gain > 0.82 && gain < 0.9 && offset > 10 && offset < 22;
  const bool is_harsh = gain > 1.06 && gain < 1.2 && offset > -24 && offset < -4;
  if (!is_dull && !is_harsh) return std::nullopt;
  const YuvRange real = is_dull ? YuvRange::video : YuvRange::full;
  return Cause{Fault::yuv_range,
               cat("frames in the ", real, " range are read as the ",
                   is_dull ? YuvRange::full : YuvRange::video, " range"),
               cat("its pixels are ", fixed_text(gain, 2), " times the image's, plus ",
                   fixed_text(offset, 0)),
               is_yuv && port.camera ? cat("use --input-range ", real)
                                     : cat("convert them to RGB as ", real, " range")};
}

std::optional<Cause> wrong_values(const Explanation& found, const Port& port) {
  const Preprocessing& right = port.preprocessing.value();
  const Tensor& seen = found.view->pixels;
  const int64_t channels = seen.shape()[0];
  Preprocessing used = right;
  used.mean.clear();
  used.deviation.clear();
  double furthest = 0;
  LineFit middle;
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t plane = right.color == Color::bgr ? 2 - c : c;
    const LineFit line =
        fit_planes(seen, plane, found.pixels.value(), found.swapped ? channels - 1 - plane : plane);
    if (c == channels / 2) middle = line;
    const double gain = std::max(line.gain(), 1e-9);
    furthest = std::max({furthest, std::abs(line.offset() + 32 * (gain - 1)),
                         std::abs(line.offset() + 224 * (gain - 1))});
    const double mean = (right.mean[c % right.mean.size()] - line.offset()) / gain;
    used.mean.push_back(std::round(static_cast<float>(mean)) + 0.0F);
    used.deviation.push_back(rounded(right.deviation[c % right.deviation.size()] / gain));
  }
  // Means that were reversed together with the channels are part of that fault.
  if (furthest < (found.swapped ? 28 : 8)) return std::nullopt;
  if (auto cause = wrong_yuv_range(middle, port, found.view->is_yuv)) return cause;
  Cause cause = describe_difference(used, right, Aspect::normalization);
  cause.evidence = cat("its values are those of ", flags_of(used, Aspect::normalization));
  cause.remedy = found.view->is_normalized
                     ? cat("normalize as ", flags_of(right, Aspect::normalization), " does")
                     : "pass pixels as they are: the model normalizes them";
  return cause;
}

Cause wrong_colors(const InputView& view, const Preprocessing& right) {
  if (view.is_yuv) {
    return {Fault::color_order, "red and blue are swapped in the board's frame", "",
            "put U before V, and convert from the order that the image was read in"};
  }
  return {Fault::color_order, "red and blue are swapped in the board's input", "",
          view.is_normalized ? cat("pass ", right.color) : "swap them"};
}

}  // namespace

std::vector<Cause> examine_input(std::span<const InputView> views, const SampleSet& images,
                                 const Port& port, int threads, Reporter& reporter) {
  std::vector<Explanation> by_thread(threads);
  for_each_sample(images, threads, "looking for the board's image", reporter,
                  [&](size_t /*index*/, const Sample& sample, int thread) {
                    if (!sample.image) return;
                    Explanation own = explain(views, sample, port);
                    if (own.cost < by_thread[thread].cost) by_thread[thread] = std::move(own);
                  });
  const Explanation& found =
      *std::min_element(by_thread.begin(), by_thread.end(),
                        [](const Explanation& a, const Explanation& b) { return a.cost < b.cost; });
  const std::string likeness = cat("a correlation of ", fixed_text(1 - found.misfit, 3));
  if (found.misfit > 0.15) {
    return {{Fault::unexplained, "the board's input shows none of the images",
             cat("the nearest is `", found.image, "`, with ", likeness),
             "give the image that the board ran on, and check the row stride on the board"}};
  }
  reporter.note("tensor-inferred"_code,
                cat("the board's input shows `", found.image, "`, with ", likeness));
  const Preprocessing& right = port.preprocessing.value();
  std::vector<Cause> causes = found.view->causes;
  if (auto cause = wrong_values(found, port)) causes.push_back(std::move(*cause));
  if (found.swapped) causes.push_back(wrong_colors(*found.view, right));
  if (found.resize != right) {
    causes.push_back(describe_difference(found.resize, right, Aspect::resize));
    causes.back().remedy = cat("resize as ", flags_of(right, Aspect::resize), " does");
  }
  for (Cause& cause : causes) {
    if (!cause.evidence.empty()) continue;
    cause.evidence = cat("read that way, it matches `", found.image, "` with ", likeness);
  }
  return causes;
}

}  // namespace edgewise
