#include "data/sample_checks.h"

#include <cmath>
#include <map>

#include "data/array_ranges.h"

namespace edgewise {
namespace {

struct InputFacts {
  Range range;
  /// The differences between neighbouring pixels, read channels first and channels last.
  std::array<double, 2> roughness{};
  double spread = 0;  ///< The same between values that are far apart.
  /// Of its pixels, with no padding, if it is made from an image.
  std::optional<Range> brightness;
};

struct Facts {
  std::string name;
  size_t hash = 0;
  std::vector<InputFacts> inputs;
};

std::array<double, 2> roughness_of(std::span<const float> values, const Port& port) {
  const auto [channels, height, width] = port.image_size();
  const auto along = [&](size_t step) {
    double total = 0;
    for (size_t i = step; i < values.size(); ++i) total += std::abs(values[i] - values[i - step]);
    return total;
  };
  return {along(1) + along(width), along(channels) + along(width * channels)};
}

double spread_of(std::span<const float> values) {
  double total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    total += std::abs(values[i] - values[i * 7919 % values.size()]);
  }
  return 2 * total;
}

/// Of its brightest colour, or of its luma.
Range brightness_of(const Frame& frame) {
  const auto [width, height] = frame.size();
  const auto parts = std::span(frame.components()).first(is_yuv(frame.camera().format) ? 1 : 3);
  const int64_t step = std::max<int64_t>(std::min(width, height) / 200, 1);
  Range range{UINT8_MAX, 0};
  for (int64_t y = 0; y < height; y += step) {
    for (int64_t x = 0; x < width; x += step) {
      float value = 0;
      for (const Frame::Component& part : parts) {
        value = std::max<float>(value, part.row(y)[part.column(x)]);
      }
      range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  return range;
}

Facts facts_of(const Sample& sample, const Description& model) {
  Facts facts{sample.name, 0, {}};
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    facts.hash = facts.hash * 31 + std::hash<std::string_view>()(sample.inputs[i].bytes());
    const Tensor reals = sample.inputs[i].converted(DType::float32);
    const auto values = reals.values<float>();
    InputFacts& input = facts.inputs.emplace_back();
    if (values.empty()) continue;
    if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) {
      throw Error("not-finite"_code,
                  cat("the input `", port.name, "` holds NaN or infinity for `", sample.name, "`"),
                  "check the calibration data and the preprocessing");
    }
    input.range = range_of(reals);
    if (i == 0 && sample.image) {
      input.brightness = brightness_of(sample.image->frame());
    } else if (port.layout) {
      input.roughness = roughness_of(values, port);
      input.spread = spread_of(values);
    }
  }
  return facts;
}

void warn_of_copies(std::span<const Facts> all, Reporter& reporter) {
  std::map<size_t, const Facts*> first;
  std::string example;
  for (const Facts& facts : all) {
    const auto [entry, is_new] = first.emplace(facts.hash, &facts);
    if (is_new || !example.empty()) continue;
    example = cat("`", facts.name, "` equals `", entry->second->name, "`");
  }
  if (example.empty()) return;
  reporter.warn("same-samples"_code,
                cat("of ", all.size(), " samples, only ", first.size(),
                    first.size() == 1 ? " is distinct: " : " are distinct: ", example),
                "give different samples, like those that the model will see");
}

bool is_blank(const InputFacts& input) {
  constexpr float noise = 4;
  return input.brightness ? input.brightness->high - input.brightness->low <= noise
                          : input.range.low == input.range.high;
}

void check_content(std::span<const Facts> all, size_t index, const Port& port, Trust trust,
                   Reporter& reporter) {
  const auto blank = [&](const Facts& facts) { return is_blank(facts.inputs[index]); };
  constexpr float dark = 64;
  const auto is_dark = [&](const Facts& facts) {
    return facts.inputs[index].brightness && facts.inputs[index].brightness->high < dark;
  };
  const auto first = std::ranges::find_if(all, blank);
  // Beside an image, a second one may be a mask or a state.
  if (index == 0 && std::ranges::all_of(all, blank)) {
    refuse_samples({"same-samples"_code,
                    cat("every sample for `", port.name, "` is blank, such as `", first->name, "`"),
                    "check how they were read and saved"},
                   trust, reporter);
  } else if (first != all.end()) {
    reporter.warn("same-samples"_code, cat("`", first->name, "` is blank for `", port.name, "`"),
                  "check how the samples were read and saved");
  } else if (std::ranges::all_of(all, is_dark)) {
    reporter.warn("input-range"_code,
                  cat("every calibration image is dark, with no pixel above ", dark, " of 255"),
                  "the int8 model will clip brighter scenes; add some if it is to see any");
  }
}

void check_arrays(std::span<const Facts> all, size_t index, const Port& port, Trust trust,
                  Reporter& reporter) {
  const auto refuse = [&](std::string_view code, std::string message, std::string help) {
    refuse_samples({code, std::move(message), std::move(help)}, trust, reporter);
  };
  const auto peak = [&](const Facts& facts) {
    return std::max(-facts.inputs[index].range.low, facts.inputs[index].range.high);
  };
  const Facts& largest = *std::ranges::max_element(all, {}, peak);
  if (!port.preprocessing && peak(largest) > 0 && peak(largest) < 0.011F) {
    refuse("input-range"_code,
           cat("no value for `", port.name, "` is beyond ", peak(largest),
               ", as if the pixels were divided by 255 twice"),
           "arrays are not preprocessed: normalize them once");
  }
  if (port.preprocessing && port.dtype.find("float") != std::string::npos) {
    const auto [least, most] = port.preprocessing->range();
    if (peak(largest) > 2 * std::max(-least, most) + (most - least) / 2) {
      refuse("input-range"_code,
             cat("`", largest.name, "` has values as large as ", peak(largest),
                 ", but images become ", least, " to ", most, " for `", port.name, "`"),
             "normalize all the arrays alike");
    }
  }
  std::array<double, 2> roughness{};
  double spread = 0;
  for (const Facts& facts : all) {
    for (const int order : {0, 1}) roughness[order] += facts.inputs[index].roughness[order];
    spread += facts.inputs[index].spread;
  }
  const size_t own = *port.layout == Layout::nchw ? 0 : 1;
  if (roughness[own] > 1.5 * roughness[1 - own] && roughness[1 - own] < spread / 2) {
    refuse("input-layout"_code,
           cat("the arrays for `", port.name, "` look like images with their channels ",
               own == 0 ? "last" : "first", ", and the input is ", *port.layout),
           "move the axis with numpy.moveaxis, since reshape does not move elements");
  }
}

void check_other_input(std::span<const Facts> all, size_t index, const Port& port,
                       Reporter& reporter) {
  const float first = all.front().inputs[index].range.low;
  const bool varies = std::ranges::any_of(all, [&](const Facts& facts) {
    return facts.inputs[index].range.low != first || facts.inputs[index].range.high != first;
  });
  // A mask or a lone setting may well be constant.
  if (varies || port.dtype != "float32" || port.shape.product() < 2) return;
  reporter.warn("same-samples"_code,
                cat("every sample gives `", port.name, "` the one value ", first, " everywhere"),
                "give the values that it will have in use; a state needs those of later steps");
}

}  // namespace

void refuse_samples(const Error& fault, Trust trust, Reporter& reporter) {
  const Diagnostic& cause = fault.diagnostics().front();
  if (trust == Trust::yes) return reporter.warn(cause.code, cause.message, cause.help, cause.nodes);
  throw Error(cause.code, cause.message, cause.help + "; if intended, give --trust-samples",
              cause.nodes);
}

void check_samples(SampleSet& samples, const Description& model, Trust trust, int threads,
                   Reporter& reporter) {
  if (trust == Trust::no) fit_array_ranges(samples, Use::calibration, reporter);
  std::vector<Facts> all(samples.size());
  const std::vector<size_t> readable = for_each_sample(
      samples, threads, "reading", reporter,
      [&](size_t index, const Sample& sample, int) { all[index] = facts_of(sample, model); });
  samples.select(readable);
  std::erase_if(all, [](const Facts& facts) { return facts.inputs.empty(); });
  warn_of_copies(all, reporter);
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    const Port& port = model.inputs[index];
    if (samples.feeds()[index].is_supplied()) continue;
    if (!port.layout) {
      check_other_input(all, index, port, reporter);
      continue;
    }
    check_content(all, index, port, trust, reporter);
    if (samples.preprocessing_used(index) == nullptr) {
      check_arrays(all, index, port, trust, reporter);
    }
  }
}

void warn_of_few_samples(const SampleSet& samples, const Description& model, Reporter& reporter) {
  constexpr size_t enough = 8;
  if (samples.size() * model.batch() >= enough) return;
  reporter.warn("few-samples"_code, cat("calibrating on only ", counted(samples.size(), "sample")),
                "give 32 or more, like those that the model will see");
}

}  // namespace edgewise
