#include "data/dumps/dump_reading.h"
#include "decode/detector.h"

namespace edgewise {
namespace {

int64_t size_of(const Dump& dump) {
  return dump.array ? dump.array->elements() : std::ssize(dump.bytes);
}

}  // namespace

bool has_all(std::span<const std::optional<DumpMatch>> matches) {
  return std::ranges::all_of(matches, [](const auto& match) { return match.has_value(); });
}

void explain_mismatch(const Dumps& dumps, std::span<const Wanted> wanted,
                      std::span<const std::optional<DumpMatch>> matches) {
  // What is left on both sides is paired from the largest down.
  std::vector<const Dump*> rest = left_over(dumps, matches);
  std::stable_sort(rest.begin(), rest.end(),
                   [](const Dump* a, const Dump* b) { return size_of(*a) > size_of(*b); });
  std::vector<size_t> missing;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!matches[i]) missing.push_back(i);
  }
  std::stable_sort(missing.begin(), missing.end(), [&](size_t a, size_t b) {
    return wanted[a].shape.product() > wanted[b].shape.product();
  });
  std::vector<Diagnostic> errors;
  for (const size_t head : missing) {
    const Wanted& own = wanted[head];
    Diagnostic& error = errors.emplace_back(
        Severity::error, std::string("tensor-mismatch"_code),
        cat("no file holds `", own.name, "`, which is ", own.shape), std::vector<std::string>(),
        cat("save all ", counted(wanted.size(), "output"), " of the runtime, for one image"));
    if (errors.size() > rest.size()) continue;
    const Dump& dump = *rest[errors.size() - 1];
    const std::optional<std::string> why =
        own.explain ? own.explain(dump, dumps.type, own) : std::nullopt;
    error.message = cat(
        "`", dump.label(), "` has ",
        dump.array ? cat("the shape ", dump.array->shape()) : counted(dump.bytes.size(), "byte"),
        ", and `", own.name, "` is ", own.shape, why ? ": " + *why : "");
    error.help = "give the manifest or archive of the exact model that the board runs";
  }
  if (errors.empty()) {
    throw Error("tensor-mismatch"_code,
                cat("`", rest.at(0)->label(), "` is not a tensor of the model"),
                "give the outputs for one image");
  }
  throw Error(std::move(errors));
}

DumpScale dump_scale(const Quantization& levels) {
  return {levels.scales, static_cast<float>(levels.zero_point)};
}

bool undo_sigmoid(Tensor& head) {
  const std::span<float> values = head.mutable_values<float>();
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  if (*low < -0.01F || *high > 1.01F) return false;
  for (float& value : values) value = logit_of(value);
  return true;
}

std::vector<Tensor> read_all(const Dumps& dumps, std::span<const Wanted> wanted,
                             Reporter& reporter) {
  const std::vector<std::optional<DumpMatch>> matches = match_dumps(dumps, wanted);
  if (!has_all(matches)) explain_mismatch(dumps, wanted, matches);
  std::vector<Tensor> values;
  bool varies = wanted.size() == 1 && wanted[0].shape.product() == 1;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const DumpMatch& match = matches[i].value();
    if (match.lacks_scale && !wanted[i].expected) {
      throw Error("scale-missing"_code,
                  cat("`", match.dump->label(), "` holds integers (", match.reading,
                      "), and their scale is unknown"),
                  cat("add --quantization ", match.dump->name,
                      "=SCALE[,ZERO_POINT] as the runtime reports them, or let it give floats; "
                      "for half floats add --dtype float16"));
    }
    const std::span<const float> own = values.emplace_back(match.values).values<float>();
    if (std::ranges::any_of(own, [](float x) { return std::isnan(x); })) {
      throw Error(
          "not-finite"_code, cat("`", match.dump->label(), "` holds NaN, read as ", match.reading),
          "give --dtype if that is not its type; otherwise check the board's input with `doctor`");
    }
    varies = varies || std::adjacent_find(own.begin(), own.end(), std::not_equal_to()) != own.end();
  }
  if (!varies) {
    throw Error("tensor-mismatch"_code, "each of the dumps holds one value throughout",
                "save the output buffers after the model has run");
  }
  report_matches(wanted, matches, reporter);
  for (const Dump* dump : left_over(dumps, matches)) {
    reporter.warn("files-skipped"_code, cat("`", dump->label(), "` is not used"),
                  "give the outputs for one image");
  }
  return values;
}

}  // namespace edgewise
