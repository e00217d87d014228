#include "pipeline/quantize_flags.h"

#include "base/diagnostic.h"

namespace edgewise {
namespace {

Technique technique_named(std::string_view word) {
  std::string name = lowercase(trim(word));
  std::replace(name.begin(), name.end(), '_', '-');
  if (const auto technique = enum_named<Technique>(name)) return *technique;
  throw Error("usage"_code, cat("--skip has `", word, "`, which is not a step"),
              cat("the steps are: ", join(names(Technique{}))));
}

PrecisionRequest request_in(std::string_view word) {
  const size_t mark = word.rfind('=');
  if (mark != std::string_view::npos && mark > 0) {
    const std::string kind = lowercase(trim(word.substr(mark + 1)));
    if (const auto precision = enum_named<Precision>(kind == "float32" ? "float" : kind)) {
      return {std::string(word.substr(0, mark)), *precision};
    }
  }
  throw Error("usage"_code, cat("--precision takes NAME=KIND, not `", word, "`"),
              cat("the kinds are: ", join(names(Precision{}))));
}

}  // namespace

void QuantizeFlags::check(bool measured) const {
  const bool only_measures = !max_loss && images && measured;
  if (!only_measures && (max_loss ? !images : images || labels)) {
    throw Error("usage"_code, "--max-loss, --images and --labels go together",
                "give all three, with images other than those that you report accuracy on");
  }
  if (percentile && ranges.value_or(RangeMethod::percentile) != RangeMethod::percentile) {
    throw Error("usage"_code, cat("--percentile is not for --ranges ", *ranges),
                "leave one of them out");
  }
  QuantizeOptions unused;
  apply(unused);
}

QuantizeFlags QuantizeFlags::without_precisions() const {
  QuantizeFlags others = *this;
  others.weight_bits = others.activation_bits = std::nullopt;
  others.precisions.clear();
  return others;
}

void QuantizeFlags::refuse_as_unused(std::string_view why) const {
  const std::array<std::pair<const char*, bool>, 8> demands{
      {{"--effort max", effort == Effort::max},
       {"--ranges", ranges.has_value()},
       {"--percentile", percentile.has_value()},
       {"--weight-bits", weight_bits == 4},
       {"--activation-bits", activation_bits == 16},
       {"--precision", !precisions.empty()},
       {"--max-loss", max_loss.has_value()},
       {"--images", images.has_value()}}};
  for (const auto& [flag, is_given] : demands) {
    if (is_given) {
      throw Error("usage"_code, cat(flag, " cannot be met, because ", why), "leave it out");
    }
  }
}

void QuantizeFlags::apply(QuantizeOptions& options) const {
  options.effort = effort.value_or(options.effort);
  if (ranges) options.ranges = {*ranges};
  if (percentile) options.ranges = {RangeMethod::percentile, *percentile};
  for (const std::string& words : skipped) {
    for (const std::string_view word : split(words, ',')) {
      options.skipped.push_back(technique_named(word));
    }
  }
  options.weight_bits = weight_bits.value_or(options.weight_bits);
  options.activation_bits = activation_bits.value_or(options.activation_bits);
  for (const std::string& word : precisions) options.requests.push_back(request_in(word));
}

}  // namespace edgewise
