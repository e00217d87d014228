#include "tasks/detect/heads/selection.h"

#include <cmath>
#include <random>
#include <utility>

#include "decode/level.h"

namespace edgewise {
namespace {

/// Raw box values that make neighbouring boxes large enough to overlap, as a first channel and a
/// range. Bins near zero give wide boxes as they are.
std::tuple<int64_t, float, float> overlapping_boxes(const Detector& detector) {
  if (detector.box_coding == BoxCoding::dfl) return {4, 0, 0};
  if (detector.box_coding == BoxCoding::distance) return {0, 1, 4};
  const float unit = detector.variances ? 1 / (*detector.variances)[2] : 1;
  return {2, unit, 2 * unit};
}

/// Logits in which `count` neighbouring candidates stand out, with one or both of the last two
/// classes.
std::vector<Tensor> planted(const Detector& detector, const TailProber& tail,
                            std::span<const ValueId> ends, int64_t count) {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
  std::minstd_rand random;
  const auto between = [&](float low, float high) {
    return low + (high - low) * static_cast<float>(random()) /
                     static_cast<float>(std::minstd_rand::max());
  };
  std::vector<Tensor> logits = tail.logits(0.7F);
  for (Tensor& tensor : logits) tensor = tensor.item(0, tail.batch());
  const std::vector<ConstView> heads = views_by_value(ends, logits);
  const int64_t channels = detector.channels(Role::classes);
  const auto [first_box_channel, least_size, most_size] = overlapping_boxes(detector);
  constexpr float never = -20;
  for (size_t index = 0; index < detector.grids.size(); ++index) {
    const Level level(detector, index, heads, Layout::nchw);
    const bool has_objectness = detector.grids[index].find(Role::objectness) != nullptr;
    for (int64_t i = 0; i < level.candidates(); ++i) {
      // The tensors are our own.
      const auto value = [&](Role role, int64_t channel) -> float& {
        return const_cast<float&>(level.raw(role, i, channel));
      };
      for (int64_t c = 0; c < channels; ++c) value(Role::classes, c) = never;
      if (detector.scoring.background) value(Role::classes, 0) = 0;
      if (has_objectness) value(Role::objectness, 0) = never;
      if (2 * i < level.candidates() - count || count == 0) continue;
      --count;
      if (has_objectness) value(Role::objectness, 0) = between(4, 6);
      for (int64_t c = first_box_channel; c < 4; ++c) {
        value(Role::box, c) = between(least_size, most_size);
      }
      const int64_t pair = std::min(detector.classes, 2);
      value(Role::classes, channels - 1 - i % pair) = between(-3, 4);
      if (i % 3 == 0) value(Role::classes, channels - 1 - (i + 1) % pair) = between(1, 4);
    }
  }
  return logits;
}

/// One run of the whole tail, to compare selections with.
struct Trial {
  std::vector<Tensor> logits;
  std::vector<Tensor> outputs;
  std::vector<Sheet> matrices;
};

class RowFinder {
 public:
  RowFinder(const Trial& trial, InputSize input) : trial_(trial), input_(input) {}

  /// The number of rows that the outputs have room for, if those that are used hold `found`.
  std::optional<int64_t> rows_holding(std::span<const Detection> found, float threshold) const {
    for (const Sheet& matrix : trial_.matrices) {
      const auto shown = found.first(std::min<size_t>(found.size(), matrix.rows));
      for (int64_t column = 0;
           column < matrix.columns && shown.size() >= std::min<size_t>(found.size(), 2); ++column) {
        const std::optional<std::vector<int64_t>> rows = rows_of(shown, matrix, column, threshold);
        if (rows && has_boxes(shown, *rows, matrix.rows)) return matrix.rows;
      }
    }
    return std::nullopt;
  }

  bool holds(const Detection& found) const {
    for (const Sheet& matrix : trial_.matrices) {
      for (int64_t index = 0; index < matrix.rows * matrix.columns; ++index) {
        const int64_t row = index / matrix.columns;
        if (std::abs(matrix.at(trial_.outputs, row, index % matrix.columns) - found.score) <=
                1e-5F &&
            has_boxes({&found, 1}, {&row, 1}, matrix.rows)) {
          return true;
        }
      }
    }
    return false;
  }

 private:
  /// Each detection's row, if the column holds their scores and no other above the threshold.
  std::optional<std::vector<int64_t>> rows_of(std::span<const Detection> found, const Sheet& matrix,
                                              int64_t column, float threshold) const {
    const auto score = [&](int64_t row) { return matrix.at(trial_.outputs, row, column); };
    std::vector<int64_t> rows;
    for (int64_t row = 0; row < matrix.rows; ++row) {
      if (score(row) > threshold) rows.push_back(row);
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [&](int64_t a, int64_t b) { return score(a) > score(b); });
    const bool same = std::equal(
        rows.begin(), rows.end(), found.begin(), found.end(),
        [&](int64_t row, const Detection& d) { return std::abs(score(row) - d.score) <= 1e-5F; });
    return same ? std::optional(rows) : std::nullopt;
  }

  /// Many tails clip their boxes to the image, so that counts too.
  bool same_box(const Detection& found, const std::array<float, 4>& theirs) const {
    const auto matches = [&](const std::array<float, 4>& ours) {
      const float tolerance = 0.02F * static_cast<float>(std::max(input_[0], input_[1]));
      return std::equal(ours.begin(), ours.end(), theirs.begin(),
                        [&](float a, float b) { return std::abs(a - b) <= tolerance; });
    };
    const auto centred = [](const Box& b) {
      return std::array{(b[0] + b[2]) / 2, (b[1] + b[3]) / 2, b[2] - b[0], b[3] - b[1]};
    };
    if (const auto& box = found.rotated_box) {
      return matches({(*box)[0], (*box)[1], (*box)[2], (*box)[3]});
    }
    Box clipped = found.box;
    for (size_t k = 0; k < clipped.size(); ++k) {
      clipped[k] = std::clamp(clipped[k], 0.0F, static_cast<float>(input_[k % 2]));
    }
    return matches(centred(found.box)) || matches(centred(clipped));
  }

  bool has_boxes(std::span<const Detection> found, std::span<const int64_t> rows,
                 int64_t row_count) const {
    for (const Sheet& matrix : trial_.matrices) {
      for (int64_t column = 0; matrix.rows == row_count && column + 4 <= matrix.columns; ++column) {
        for (const BoxFormat& format : BoxFormat::all(input_)) {
          const auto in_row = [&](const Detection& d, int64_t row) {
            return same_box(d, format.read(trial_.outputs, matrix, row, column));
          };
          if (std::equal(found.begin(), found.end(), rows.begin(), in_row)) return true;
        }
      }
    }
    return false;
  }

  const Trial& trial_;
  InputSize input_;
};

/// The TensorFlow detectors give the background a sigmoid too, and leave it out only as they
/// select.
void leave_out_background(Detector& detector, const Graph& tail) {
  for (const Node& node : tail.nodes) {
    if (node.as<SelectDetections>() != nullptr && !detector.scoring.background &&
        tail.shape(node.inputs[1])[1] == detector.classes - 1) {
      detector.scoring.background = true;
      --detector.classes;
    }
  }
}

/// Each selection that a tail with these nodes may make, the likeliest first.
std::vector<Selection> variants(Selection stated) {
  if (stated.iou_threshold) stated.tail = Tail::nms;
  stated.every_class = stated.every_class || stated.tail == Tail::topk;
  std::vector<Selection> list{stated, stated};
  list[1].every_class = !stated.every_class;
  // The operator's limit is for each of its classes, and with best classes it sees only one.
  for (Selection& selection : list) {
    if (!selection.every_class) {
      selection.max_detections = std::exchange(selection.max_per_class, {});
    }
  }
  for (size_t i = 0; i < 2 && stated.tail == Tail::nms; ++i) {
    Selection other = list[i];
    other.across_classes = !stated.across_classes;
    list.push_back(other);
  }
  return list;
}

}  // namespace

SelectionProof prove_selection(Detector& detector, const Model& model, const TailProber& tail,
                               std::span<const ValueId> ends, InputSize input) {
  constexpr int64_t planted_candidates = 40;

  leave_out_background(detector, tail.graph());
  const Selection stated = stated_selection(model, tail.graph());
  const float threshold = stated.score_threshold.value_or(0.01F);
  Trial trial{planted(detector, tail, ends, planted_candidates), {}, {}};
  try {
    trial.outputs = tail.final_outputs(trial.logits);
  } catch (const Error&) {
    return SelectionProof::open;
  }
  trial.matrices = matrices_in(trial.outputs);

  const std::vector<ConstView> heads = views_by_value(ends, trial.logits);
  Detector variant = detector;
  for (const Selection& selection : variants(stated)) {
    variant.selection = selection;
    // A dense tail with a threshold or a best class leaves suppression to whoever reads it.
    const DecodeOptions options{.score_threshold = threshold,
                                .iou_threshold = selection.iou_threshold.value_or(1),
                                .max_detections = INT32_MAX,
                                .masks = false};
    const std::vector<Detection> found = detect(variant, heads, Layout::nchw, options);
    const std::optional<int64_t> rows =
        found.empty() ? std::nullopt : RowFinder(trial, input).rows_holding(found, threshold);
    if (!rows) continue;
    detector.selection = selection;
    if (selection.tail == Tail::dense) detector.selection.every_class = false;
    const bool has_fixed_rows = *rows != std::ssize(found) || !model.description.epilogue;
    if (has_fixed_rows && selection.tail != Tail::dense) {
      detector.selection.max_detections = static_cast<int32_t>(*rows);
    }

    return SelectionProof::proven;
  }
  const std::vector<Detection> best =
      detect(detector, heads, Layout::nchw, {threshold, {}, 1, false});
  const bool gives_best = !best.empty() && RowFinder(trial, input).holds(best[0]);
  return gives_best || !tail.is_complete() ? SelectionProof::open : SelectionProof::contradicted;
}

}  // namespace edgewise
