#include "tasks/semantic/task.h"

#include "base/reflect.h"
#include "kernels/reference/scalar.h"
#include "tasks/map_outputs.h"

namespace edgewise {
namespace {

/// A picture has up to four channels, and a coarse softmax may be a detector's.
bool is_plainly_classes(const MapOutput& output) {
  const DenseMap& map = output.map;
  return map.is_chosen ||
         (output.is_fine() && (output.has_softmax || (output.is_enlarged && map.channels > 4) ||
                               (map.channels == 2 && map.sigmoid != Squash::none)));
}

/// The roots give a class its say before it wins.
void root_probabilities(const Cells& cells, int64_t cell, std::span<float> roots) {
  const float* logits = cells.at(cell / cells.width, cell % cells.width);
  std::ranges::fill(roots, 0);
  for (int64_t i = 0; i < cells.channels; ++i) roots[i] = logits[i * cells.channel_step];
  const float peak = std::ranges::max(roots);
  float total = 0;
  for (float& root : roots) total += root = scalar::exp(root - peak);
  for (float& root : roots) root = std::sqrt(root / total);
}

void compare_classes(const Cells& found, const Cells& expected, Difference& sum) {
  constexpr int64_t most_values = 1 << 17;
  const int64_t count = found.height * found.width;
  std::vector<float> ours(std::max<int64_t>(found.channels, 2));
  std::vector<float> theirs(ours.size());
  for (int64_t cell = 0; cell < count; cell += count * found.channels / most_values | 1) {
    root_probabilities(found, cell, ours);
    root_probabilities(expected, cell, theirs);
    sum.add(ours, theirs);
  }
}

}  // namespace

bool Segmenting::is_stated_in(const Metadata& metadata) const {
  return metadata.contains("task") && metadata.at("task") == name;
}

std::optional<Recognition> Segmenting::recognise(Model& model, const ParseFlags& flags,
                                                 Reporter&) const {
  std::vector<MapOutput> outputs = map_outputs(model, Stripped::activation_too);
  if (!is_asked(flags)) {
    if (!flags.cut || outputs.size() != free_outputs(model).size() ||
        !std::ranges::all_of(outputs, is_plainly_classes) ||
        (!flags.tasks.empty() && outputs.size() < 2)) {
      return std::nullopt;
    }
  } else if (std::ranges::any_of(outputs,
                                 [](const MapOutput& one) { return one.map.channels > 1; })) {
    std::erase_if(outputs,
                  [](const MapOutput& one) { return one.map.channels == 1 && !one.map.is_chosen; });
  }
  if (outputs.empty()) return std::nullopt;
  SemanticDecoder decoder{std::max(outputs[0].map.channels, 2), {}};
  for (MapOutput& output : outputs) {
    output.map.index += static_cast<int32_t>(decoder.maps.size());
    if (output.is_unbounded && output.map.sigmoid == Squash::none) {
      output.map.sigmoid = Squash::after_resize;
    }
    decoder.maps.push_back(output.map);
  }
  return reading(decoder, mapped(outputs, &MapOutput::head), map_cut_reason);
}

Judge Segmenting::judge(const Model& model) const {
  return judge_by(model, "classes",
                  [maps = model.description.decoder<SemanticDecoder>()->maps](
                      const Decodable& found, const Decodable& expected, Difference& sum) {
                    for (const DenseMap& map : maps) {
                      compare_classes(map.cells(found), map.cells(expected), sum);
                    }
                  });
}

Document Segmenting::describe(const Description& model) const {
  const auto& decoder = *model.decoder<SemanticDecoder>();
  Document json;
  put(json, "classes", decoder.classes);
  put(json, "maps", decoder.maps.size());
  return json;
}

std::string Segmenting::summary(const Description& model) const {
  const auto& decoder = *model.decoder<SemanticDecoder>();
  return cat("semantic segmenter with ", decoder.maps.size() > 1
                                             ? counted(decoder.maps.size(), "map")
                                             : counted(decoder.classes, "class"));
}

Table Segmenting::table(const std::string& sample, const Findings& findings,
                        const Description& model) const {
  if (model.decoders.size() > 1 || findings.maps.size() > 1) {
    return Task::table(sample, findings, model);
  }
  Table table{sample, {{"label", "percent of the pixels"}}};
  for (const auto [class_index, share] : findings.maps[0].regions) {
    table.rows.push_back({model.label(class_index), fixed_text(100 * share, 1)});
  }
  return table;
}

}  // namespace edgewise
