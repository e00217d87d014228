#include "cut/heads.h"

#include <map>
#include <random>

#include "cut/candidate_table.h"
#include "ir/emulator.h"

namespace edgewise {
namespace {

/// One run of the tail.
struct Probe {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

/// Logits up to `amplitude`, mostly far smaller, so that both the slopes and the flat ends of the
/// tail's functions are visited.
Probe probe(const Graph& tail, float amplitude) {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
  std::minstd_rand random;
  Probe result;
  for (const ValueId id : tail.inputs) {
    for (float& logit : result.inputs.emplace_back(tail.type(id)).mutable_values<float>()) {
      const float uniform =
          2 * static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()) - 1;
      logit = amplitude * uniform * std::abs(uniform);
    }
  }
  result.outputs = emulate(tail, result.inputs);
  return result;
}

/// The tail's inputs that have the same height and width.
struct Scale {
  int32_t stride = 0;
  int64_t cells = 0;
  std::vector<size_t> inputs;
};

/// A hypothesis about one scale: a detector of that one stride, and its tensors in decoding order.
struct Reading {
  Detector detector;
  std::vector<size_t> inputs;
};

/// Empty unless every input is a map, and each size has one or two.
std::vector<Scale> group_by_scale(const Graph& graph, std::span<const ValueId> ends,
                                  int64_t input_height) {
  std::map<std::pair<int64_t, int64_t>, Scale> by_size;
  for (size_t index = 0; index < ends.size(); ++index) {
    const auto& [dtype, shape, quantization] = graph.type(ends[index]);
    if (dtype != DType::float32 || shape.rank() != 4 || shape[0] != 1 || shape.product() == 0) {
      return {};
    }
    Scale& scale = by_size[{shape[2], shape[3]}];
    // Where the stride does not divide the input, each halving has rounded.
    const double ratio = static_cast<double>(input_height) / static_cast<double>(shape[2]);
    scale.stride = static_cast<int32_t>(
        input_height % shape[2] == 0 ? ratio : std::exp2(std::round(std::log2(ratio))));
    scale.cells = shape[2] * shape[3];
    scale.inputs.push_back(index);
    if (scale.inputs.size() > 2) return {};
  }
  std::vector<Scale> scales;
  scales.reserve(by_size.size());
  for (const auto& [size, scale] : by_size) scales.push_back(scale);
  return scales;
}

class Search {
 public:
  Search(const Graph& tail, std::vector<Scale> scales)
      : tail_(tail), scales_(std::move(scales)), random_(probe(tail, 12)) {}

  std::span<const Tensor> outputs() const { return random_.outputs; }

  /// A reading of each scale, if together they account for all the rows of `table`.
  std::optional<std::vector<Reading>> explain(const CandidateTable& table) {
    std::vector<Reading> found;
    std::vector<Scale> remaining = scales_;
    int64_t row = 0;
    while (!remaining.empty()) {
      const auto next = std::find_if(remaining.begin(), remaining.end(), [&](const Scale& scale) {
        for (const Reading& reading : readings(scale, table, row)) {
          if (const int64_t rows = rows_reproduced(reading, table, row)) {
            found.push_back(reading);
            row += rows;
            return true;
          }
        }
        return false;
      });
      if (next == remaining.end()) return std::nullopt;
      remaining.erase(next);
    }
    return row == table.rows() ? std::optional(found) : std::nullopt;
  }

 private:
  int64_t channels(size_t input) const { return random_.inputs[input].shape()[1]; }

  std::vector<Reading> readings(const Scale& scale, const CandidateTable& table,
                                int64_t first_row) {
    const auto scores = static_cast<int32_t>(table.scores());
    Detector detector;
    detector.strides = {scale.stride};
    std::vector<Reading> list;
    if (scale.inputs.size() == 2) {
      for (const size_t side : {0, 1}) {
        const size_t box = scale.inputs[side];
        const size_t classes = scale.inputs[1 - side];
        detector.classes = scores;
        detector.reg_max = static_cast<int32_t>(channels(box) / 4);
        if (channels(box) % 4 == 0 && channels(classes) == scores) {
          list.push_back({detector, {box, classes}});
        }
      }
      return list;
    }
    detector.box_coding = BoxCoding::anchor;
    detector.classes = scores - 1;
    const int64_t per_anchor = anchor_prefix + detector.classes;
    const int64_t count = channels(scale.inputs[0]) / per_anchor;
    if (detector.classes < 1 || count * per_anchor != channels(scale.inputs[0]) ||
        first_row + count * scale.cells > table.rows()) {
      return list;
    }
    // With all logits zero, every box has its anchor's size.
    if (!zero_) zero_ = probe(tail_, 0);
    std::vector<Anchor>& anchors = detector.anchors.emplace().emplace_back();
    while (std::ssize(anchors) < count) {
      anchors.push_back(table.size(zero_->outputs, first_row + std::ssize(anchors) * scale.cells));
    }
    return {{detector, scale.inputs}};
  }

  /// All of the level's candidates, or 0 if one differs from the table.
  int64_t rows_reproduced(const Reading& reading, const CandidateTable& table,
                          int64_t first_row) const {
    std::vector<ConstView> heads;
    for (const size_t input : reading.inputs) heads.push_back(random_.inputs[input].view());
    const Level level(reading.detector, 0, heads, Layout::nchw);
    if (first_row + level.candidates() > table.rows()) return 0;
    const int first_class = reading.detector.anchors ? 1 : 0;
    for (int64_t i = 0; i < level.candidates(); ++i) {
      const auto scores = [&](int column, float expected) {
        return std::abs(table.score(outputs(), first_row + i, column) - expected) <= 1e-5F;
      };
      if (!same_box(table.box(outputs(), first_row + i), level.box(i))) return 0;
      if (first_class == 1 && !scores(0, level.objectness(i))) return 0;
      for (int32_t c = 0; c < reading.detector.classes; ++c) {
        if (!scores(first_class + c, scalar::sigmoid(level.class_logit(i, c)))) return 0;
      }
    }
    return level.candidates();
  }

  static bool same_box(const Box& a, const Box& b) {
    const float tolerance =
        0.01F + 1e-5F * (std::abs(b[0]) + std::abs(b[1]) + std::abs(b[2]) + std::abs(b[3]));
    return std::equal(a.begin(), a.end(), b.begin(),
                      [&](float x, float y) { return std::abs(x - y) <= tolerance; });
  }

  const Graph& tail_;
  std::vector<Scale> scales_;
  Probe random_;
  std::optional<Probe> zero_;
};

/// Joins the readings, finest stride first, if they are all of one kind.
std::optional<RecognisedDetector> combine(std::vector<Reading> readings,
                                          std::span<const ValueId> ends) {
  std::stable_sort(readings.begin(), readings.end(), [](const Reading& a, const Reading& b) {
    return a.detector.strides < b.detector.strides;
  });
  RecognisedDetector result{readings.front().detector, {}};
  Detector& detector = result.detector;
  detector.strides.clear();
  if (detector.anchors) detector.anchors->clear();
  for (const auto& [level, inputs] : readings) {
    if (level.box_coding != detector.box_coding || level.reg_max != detector.reg_max) {
      return std::nullopt;
    }
    const int32_t stride = detector.strides.emplace_back(level.strides[0]);
    if (level.anchors) {
      detector.anchors->push_back(level.anchors->front());
      result.heads.push_back({ends[inputs[0]], Role::all, stride});
    } else {
      result.heads.push_back({ends[inputs[0]], Role::box, stride});
      result.heads.push_back({ends[inputs[1]], Role::classes, stride});
    }
  }
  return result;
}

}  // namespace

std::optional<RecognisedDetector> recognise_detector(const Model& model,
                                                     std::span<const ValueId> ends) {
  const Description& description = model.description;
  const Graph& graph = model.graph;
  if (description.inputs.empty() || !description.inputs[0].layout) return std::nullopt;
  const auto [channels, height, width] = description.inputs[0].picture_size();
  std::vector<Scale> scales = group_by_scale(graph, ends, height);
  if (scales.empty()) return std::nullopt;

  // Outputs that also need something else, such as the picture itself, are no part of a head.
  std::vector<bool> from_ends(graph.values.size());
  for (const ValueId id : ends) from_ends[id] = true;
  for (const Node& node : graph.nodes) {
    from_ends[node.output] = from_ends[node.output] ||
                             std::all_of(node.inputs.begin(), node.inputs.end(), [&](ValueId id) {
                               return from_ends[id] || graph.constant(id) != nullptr;
                             });
  }
  std::vector<ValueId> outputs;
  std::copy_if(graph.outputs.begin(), graph.outputs.end(), std::back_inserter(outputs),
               [&](ValueId id) { return from_ends[id]; });
  const Graph tail = subgraph(graph, ends, outputs);
  const std::vector<CandidateTable> tables =
      candidate_tables(tail.types(tail.outputs), width, height);
  if (tables.empty()) return std::nullopt;

  try {
    Search search(tail, std::move(scales));
    for (const CandidateTable& table : tables) {
      if (auto readings = search.explain(table)) return combine(std::move(*readings), ends);
    }
  } catch (const Invalid&) {
    // A tail that cannot take any logits, because it indexes with them, say, is not a head.
  }
  return std::nullopt;
}

}  // namespace edgewise
