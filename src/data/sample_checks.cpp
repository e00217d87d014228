#include "data/sample_checks.h"

#include <cmath>
#include <map>

namespace edgewise {
namespace {

struct InputFacts {
  Range range;
  /// The differences between neighbouring pixels, read channels first and channels last.
  std::array<double, 2> roughness{};
};

struct Facts {
  std::string name;
  size_t hash = 0;
  std::vector<InputFacts> inputs;
};

std::array<double, 2> roughness_of(std::span<const float> values, const Port& port) {
  const auto [channels, height, width] = port.picture_size();
  const auto along = [&](size_t step) {
    double total = 0;
    for (size_t i = step; i < values.size(); ++i) total += std::abs(values[i] - values[i - step]);
    return total;
  };
  return {along(1) + along(width), along(channels) + along(width * channels)};
}

Facts facts_of(const Sample& sample, const SampleSet& samples, const Description& model) {
  Facts facts{sample.name, 0, {}};
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    facts.hash = facts.hash * 31 + std::hash<std::string_view>()(sample.inputs[i].bytes());
    const Tensor reals = sample.inputs[i].converted(DType::float32);
    const auto values = reals.values<float>();
    InputFacts& input = facts.inputs.emplace_back();
    if (values.empty()) continue;
    if (!std::all_of(values.begin(), values.end(), [](float x) { return std::isfinite(x); })) {
      throw Error(code::not_finite,
                  cat("the input `", port.name, "` holds NaN or infinity for `", sample.name, "`"),
                  "check the calibration data and the preprocessing");
    }
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    input.range = {*low, *high};
    if (port.layout && samples.recipe_used(i) == nullptr) {
      input.roughness = roughness_of(values, port);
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
  reporter.warn(code::same_samples,
                cat("of ", all.size(), " samples, only ", first.size(),
                    first.size() == 1 ? " is distinct: " : " are distinct: ", example),
                "give different samples, like those that the model will see");
}

void check_picture_input(std::span<const Facts> all, size_t index, const Port& port,
                         Reporter& reporter) {
  float largest = 0;
  std::array<double, 2> roughness{};
  const Facts* blank = nullptr;
  for (const Facts& facts : all) {
    const InputFacts& input = facts.inputs[index];
    largest = std::max({largest, -input.range.low, input.range.high});
    for (const int order : {0, 1}) roughness[order] += input.roughness[order];
    if (blank == nullptr && input.range.low == input.range.high) blank = &facts;
  }
  if (blank != nullptr) {
    reporter.warn(code::same_samples,
                  cat("`", blank->name, "` gives `", port.name, "` the one value ",
                      blank->inputs[index].range.low, " everywhere"),
                  "check how the samples were read and saved");
  }
  // With a recipe, the files were already compared with its range.
  if (!port.recipe && largest > 0 && largest < 0.011F) {
    reporter.warn(code::input_range,
                  cat("no value for `", port.name, "` is beyond ", largest,
                      ", as if the pixels were divided by 255 twice"),
                  "an array is the input as it is: normalize it once");
  }
  const size_t own = *port.layout == Layout::nchw ? 0 : 1;
  if (roughness[own] > 1.5 * roughness[1 - own]) {
    reporter.warn(code::input_layout,
                  cat("the arrays for `", port.name, "` look like pictures with their channels ",
                      own == 0 ? "last" : "first", ", and the input is ", *port.layout),
                  "move the axis with numpy.moveaxis; reshape does not move elements");
  }
}

void check_other_input(std::span<const Facts> all, size_t index, const Port& port,
                       Reporter& reporter) {
  const float first = all.front().inputs[index].range.low;
  const bool varies = std::any_of(all.begin(), all.end(), [&](const Facts& facts) {
    return facts.inputs[index].range.low != first || facts.inputs[index].range.high != first;
  });
  // A mask or a lone setting may well be constant.
  if (varies || port.dtype != "float32" || port.shape.product() < 2) return;
  reporter.warn(code::same_samples,
                cat("every sample gives `", port.name, "` the one value ", first, " everywhere"),
                "give the values that it will have in use; a state needs those of later steps");
}

}  // namespace

void check_samples(SampleSet& samples, const Description& model, int threads, Reporter& reporter) {
  std::vector<Facts> all(samples.size());
  const std::vector<size_t> readable = for_each_sample(
      samples, threads, "reading", reporter, [&](size_t index, const Sample& sample, int) {
        all[index] = facts_of(sample, samples, model);
      });
  samples.select(readable);
  std::erase_if(all, [](const Facts& facts) { return facts.inputs.empty(); });
  warn_of_copies(all, reporter);
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    const Port& port = model.inputs[index];
    (port.layout ? check_picture_input : check_other_input)(all, index, port, reporter);
  }
}

void warn_of_few_samples(const SampleSet& samples, const Description& model, Reporter& reporter) {
  constexpr size_t enough = 8;
  if (samples.size() * model.batch() >= enough) return;
  reporter.warn(code::few_samples, cat("calibrating on only ", counted(samples.size(), "sample")),
                "give 32 or more, like those that the model will see");
}

}  // namespace edgewise
