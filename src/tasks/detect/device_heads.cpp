#include "tasks/detect/output_table.h"
#include "tasks/detect/task.h"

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

std::optional<HeadValues> read_tail(const Dumps& dumps, const Description& description,
                                    Reporter& reporter) {
  const Detector& detector = detector_of(description);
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
  const std::vector<Tensor> values = read_all(dumps, outputs, reporter);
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

/// Finds the heads among the dumps, or else the table that the model's own tail gives. Throws an
/// Error that explains the sizes if they fit neither.
HeadValues read_heads(const Dumps& dumps, std::span<const Wanted> heads,
                      const Description& description, Reporter& reporter) {
  const Detector& detector = detector_of(description);
  if (dumps.all.size() < heads.size()) {
    if (auto table = read_tail(dumps, description, reporter)) return std::move(*table);
  }
  HeadValues found{detector, read_all(dumps, heads, reporter)};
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

}  // namespace

void Detecting::describe_heads(const Description& model, std::span<Wanted> heads) const {
  const Detector& detector = detector_of(model);
  for (size_t i = 0; i < heads.size(); ++i) {
    const bool is_own = std::ranges::any_of(detector.grids, [&](const Grid& grid) {
      return std::ranges::count(grid.strips, i, &Strip::head) > 0;
    });
    if (!is_own && model.decoders.size() > 1) continue;
    heads[i].is_before_sigmoid = detector.scoring.activation == Activation::sigmoid;
    heads[i].explain = [detector, i](const Dump& dump, std::optional<DumpType> type,
                                     const Wanted& own) {
      return explain_size(dump, type, own, i, detector);
    };
    heads[i].holds_scores = grid_scored_by(detector, i, Role::box) == nullptr &&
                            (grid_scored_by(detector, i) != nullptr ||
                             grid_scored_by(detector, i, Role::objectness) != nullptr);
  }
}

Findings Detecting::decode_dumps(const Dumps& dumps, std::span<const Wanted> wanted,
                                 const Description& model, const DecodeOptions& options,
                                 const std::optional<Placement>& placement,
                                 Reporter& reporter) const {
  if (model.decoders.size() > 1) {
    return Task::decode_dumps(dumps, wanted, model, options, placement, reporter);
  }
  const auto [detector, heads] = read_heads(dumps, wanted, model, reporter);
  return {detect(detector, views_of(heads), Layout::nchw, options, placement), {}, {}};
}

}  // namespace edgewise
