#include "tasks/detect/device_heads.h"

#include <cmath>
#include <utility>

namespace edgewise {
namespace {

/// The grid whose class scores lie in that head.
const Grid* grid_scored_by(const Detector& detector, size_t head, Role role = Role::classes) {
  for (const Grid& grid : detector.grids) {
    const Strip* strip = grid.find(role);
    if (strip != nullptr && std::cmp_equal(strip->head, head)) return &grid;
  }
  return nullptr;
}

/// What a map with the wanted cells and other channels would be.
std::optional<std::string> explain_channels(int64_t channels, const Wanted& wanted, size_t head,
                                            const Detector& detector) {
  if (grid_scored_by(detector, head, Role::box) != nullptr &&
      grid_scored_by(detector, head) == nullptr && detector.box_coding == BoxCoding::dfl &&
      channels % 4 == 0) {
    return cat("these ", channels, " channels are 4 sides of ", channels / 4, " bins, not ",
               detector.reg_max.value_or(1));
  }
  const Grid* grid = grid_scored_by(detector, head);
  if (grid == nullptr || channels % grid->anchors != 0) return std::nullopt;
  const int64_t classes = detector.classes + (channels - wanted.shape[1]) / grid->anchors;
  if (classes < 1) return std::nullopt;
  return cat("these ", channels, " channels are ",
             grid->anchors > 1 ? cat(grid->anchors, " anchors of ") : "", classes,
             classes == 1 ? " class" : " classes", ", not ", detector.classes);
}

std::optional<std::string> explain_array(const Shape& found, const Wanted& wanted, size_t head,
                                         const Detector& detector) {
  const auto [batch, channels, height, width] = wanted.shape.as<4>();
  if (found.rank() < 3 || found.rank() > 4) return std::nullopt;
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    const Shape own = as_nchw(with_rank(found, 4), layout);
    if (own[2] == height && own[3] == width) {
      return explain_channels(own[1], wanted, head, detector);
    }
  }
  for (const Layout layout : {Layout::nhwc, Layout::nchw}) {
    const Shape own = as_nchw(with_rank(found, 4), layout);
    if (own[1] != channels) continue;
    return cat("these are ", own[3], "x", own[2], " cells, not ", width, "x", height,
               ", so the model on the board has another input size");
  }
  return std::nullopt;
}

std::optional<std::string> explain_size(const Dump& dump, std::optional<DumpType> type,
                                        const Wanted& wanted, size_t head,
                                        const Detector& detector) {
  if (wanted.shape.rank() != 4) return std::nullopt;
  if (dump.array && dump.array->shape().rank() > 1) {
    return explain_array(dump.array->shape(), wanted, head, detector);
  }
  const DumpType likely = type.value_or(dump.scale ? DumpType::uint8 : DumpType::float32);
  const std::optional<Tensor> numbers = dump.numbers(likely);
  const int64_t cells = wanted.shape[2] * wanted.shape[3];
  if (!numbers || numbers->elements() % cells != 0) return std::nullopt;
  return explain_channels(numbers->elements() / cells, wanted, head, detector);
}

int64_t size_of(const Dump& dump) {
  return dump.array ? dump.array->elements() : std::ssize(dump.bytes);
}

bool has_all(std::span<const std::optional<DumpMatch>> matches) {
  return std::all_of(matches.begin(), matches.end(),
                     [](const auto& match) { return match.has_value(); });
}

std::optional<HeadValues> read_tail(const Dumps& dumps, const Description& description,
                                    Reporter& reporter) {
  const Detector& detector = description.detector.value();
  const size_t count = detector.masks ? 2 : 1;
  if (dumps.all.size() != count || description.outputs.size() != count) return std::nullopt;
  std::vector<Wanted> outputs;
  for (const Port& port : description.outputs) {
    if (port.varies) return std::nullopt;
    outputs.push_back({port.name, port.shape});
    if (port.levels) outputs.back().scale = dump_scale(*port.levels);
  }
  if (outputs[0].shape.rank() == 4) std::swap(outputs.front(), outputs.back());
  if (detector.masks && outputs[1].shape[1] != detector.masks) return std::nullopt;
  if (!has_all(match_dumps(dumps, outputs))) return std::nullopt;
  const std::vector<Tensor> values = read_all(dumps, outputs, nullptr, reporter);
  std::optional<HeadValues> table = read_output_table(detector, values[0]);
  if (!table) {
    throw Error("tensor-mismatch"_code,
                cat("`", outputs[0].name,
                    "` is the output of the model's own tail, in a form "
                    "that `decode` does not read"),
                "give the tensors at the cut, which `inspect` lists");
  }
  if (detector.masks) table->heads.push_back(values[1]);
  return table;
}

}  // namespace

void explain_mismatch(const Dumps& dumps, std::span<const Wanted> wanted,
                      std::span<const std::optional<DumpMatch>> matches, const Detector* detector) {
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
        cat("save all ", counted(wanted.size(), "output"), " of the runtime, for one picture"));
    if (errors.size() > rest.size()) continue;
    const Dump& dump = *rest[errors.size() - 1];
    const std::optional<std::string> why =
        detector != nullptr ? explain_size(dump, dumps.type, own, head, *detector) : std::nullopt;
    error.message = cat(
        "`", dump.label(), "` has ",
        dump.array ? cat("the shape ", dump.array->shape()) : counted(dump.bytes.size(), "byte"),
        ", and `", own.name, "` is ", own.shape, why ? ": " + *why : "");
    error.help = "give the manifest or archive of the very model that the board runs";
  }
  if (errors.empty()) {
    throw Error("tensor-mismatch"_code,
                cat("`", rest.at(0)->label(), "` is no tensor of the model"),
                "give the outputs for one picture");
  }
  throw Error(std::move(errors));
}

DumpScale dump_scale(const Quantization& levels) {
  return {levels.scales, static_cast<float>(levels.zero_point)};
}

void mark_scores(const Detector& detector, std::span<Wanted> heads) {
  for (size_t i = 0; i < heads.size(); ++i) {
    heads[i].holds_scores = grid_scored_by(detector, i, Role::box) == nullptr &&
                            (grid_scored_by(detector, i) != nullptr ||
                             grid_scored_by(detector, i, Role::objectness) != nullptr);
  }
}

std::vector<Wanted> wanted_heads(const Model& model) {
  std::vector<Wanted> heads;
  heads.reserve(model.graph.heads.size());
  for (size_t i = 0; i < model.graph.heads.size(); ++i) {
    heads.push_back({model.head_name(i), model.head_shape(i)});
  }
  mark_scores(model.description.detector.value(), heads);
  return heads;
}

bool undo_sigmoid(Tensor& head) {
  const std::span<float> values = head.mutable_values<float>();
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  if (*low < -0.01F || *high > 1.01F) return false;
  for (float& value : values) value = logit_of(value);
  return true;
}

std::vector<Tensor> read_all(const Dumps& dumps, std::span<const Wanted> wanted,
                             const Detector* detector, Reporter& reporter) {
  const std::vector<std::optional<DumpMatch>> matches = match_dumps(dumps, wanted);
  if (!has_all(matches)) explain_mismatch(dumps, wanted, matches, detector);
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
    if (std::any_of(own.begin(), own.end(), [](float x) { return std::isnan(x); })) {
      throw Error(
          "not-finite"_code, cat("`", match.dump->label(), "` holds NaN, read as ", match.reading),
          "state --dtype if that is not its type; otherwise check the board's input with `doctor`");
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
                  "give the outputs for one picture");
  }
  return values;
}

HeadValues read_heads(const Dumps& dumps, std::span<const Wanted> heads,
                      const Description& description, Reporter& reporter) {
  const Detector& detector = description.detector.value();
  if (dumps.all.size() < heads.size()) {
    if (auto table = read_tail(dumps, description, reporter)) return std::move(*table);
  }
  HeadValues found{detector, read_all(dumps, heads, &detector, reporter)};
  std::vector<std::string> activated;
  for (size_t i = 0; i < heads.size() && detector.scoring.activation == Activation::sigmoid; ++i) {
    const bool has_scores = heads[i].holds_scores || grid_scored_by(detector, i) != nullptr;
    if (has_scores && undo_sigmoid(found.heads[i])) activated.push_back(heads[i].name);
  }
  if (!activated.empty()) {
    reporter.note("tensor-inferred"_code,
                  cat("`", join(activated, "`, `"), "` went through the sigmoid on the device"),
                  "a decoder must not apply it again");
  }
  return found;
}

}  // namespace edgewise
