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
  const float stride = 1 / detector.grids[0].gain;
  if (detector.box_coding == BoxCoding::distance) return {0, stride, 4 * stride};
  if (detector.box_coding == BoxCoding::exp_distance) {
    return {0, std::log(stride), std::log(4 * stride)};
  }
  const float unit = detector.variances ? 1 / (*detector.variances)[2] : 1;
  return {2, unit, 2 * unit};
}

/// Makes logits in which some neighbouring candidates stand out, with one or both of the last two
/// classes.
class Planter {
 public:
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
  Planter(const Detector& detector, InputSize input) : detector_(detector), input_(input) {}

  std::vector<Tensor> plant(const TailProber& tail, std::span<const ValueId> ends, int64_t count) {
    std::vector<Tensor> logits = tail.logits(0.7F);
    for (Tensor& tensor : logits) tensor = tensor.item(0, tail.batch());
    const std::vector<ConstView> heads = views_by_value(ends, logits);
    for (size_t index = 0; index < detector_.grids.size(); ++index) {
      const Level level(detector_, index, heads, Layout::nchw);
      has_objectness_ = detector_.grids[index].find(Role::objectness) != nullptr;
      for (int64_t i = 0; i < level.candidates(); ++i) {
        clear(level, i);
        if (2 * i < level.candidates() - count || count == 0) continue;
        --count;
        raise(level, i);
      }
    }
    return logits;
  }

 private:
  static float& value(const Level& level, Role role, int64_t candidate, int64_t channel) {
    return const_cast<float&>(level.raw(role, candidate, channel));  // The tensors are our own.
  }

  float between(float low, float high) {
    return low + (high - low) * static_cast<float>(random_()) /
                     static_cast<float>(std::minstd_rand::max());
  }

  float as_stored(float logit) const {
    return detector_.scoring.activation == Activation::none ? 1 / (1 + std::exp(-logit)) : logit;
  }

  void clear(const Level& level, int64_t i) const {
    const float never = as_stored(-20);
    const Scoring& scoring = detector_.scoring;
    for (int64_t c = 0; c < detector_.channels(Role::classes); ++c) {
      value(level, Role::classes, i, c) = never;
    }
    if (scoring.background) {
      value(level, Role::classes, i, scoring.background_last ? detector_.classes : 0) = 0;
    }
    if (has_objectness_) value(level, Role::objectness, i, 0) = never;
  }

  void raise(const Level& level, int64_t i) {
    const auto set_class = [&](int64_t turn, float logit) {
      const int64_t last = detector_.scoring.first_class() + detector_.classes - 1;
      value(level, Role::classes, i, last - turn % std::min(detector_.classes, 2)) =
          as_stored(logit);
    };
    // The best has two classes, so that no suppression can hide whether both count.
    const bool is_best = std::exchange(is_first_, false);
    if (has_objectness_) value(level, Role::objectness, i, 0) = is_best ? 7 : between(4, 6);
    set_class(i, is_best ? 5 : between(-3, 4));
    if (is_best || i % 3 == 0) set_class(i + 1, is_best ? 4.8F : between(1, 4));
    if (detector_.format) return plant_in_table(level, i, *detector_.format);
    const auto [first_channel, least, most] = overlapping_boxes(detector_);
    for (int64_t c = first_channel; c < 4; ++c) {
      value(level, Role::box, i, c) = between(least, most);
    }
  }

  void plant_in_table(const Level& level, int64_t i, const BoxFormat& format) {
    for (int axis = 0; axis < 2; ++axis) {
      const float side = static_cast<float>(input_[axis]) / format.unit[axis];
      const float centre = between(0.3F, 0.7F) * side;
      const float size = between(0.2F, 0.5F) * side;
      const int channel = format.y_first ? 1 - axis : axis;
      value(level, Role::box, i, channel) = format.corners ? centre - size / 2 : centre;
      value(level, Role::box, i, channel + 2) = format.corners ? centre + size / 2 : size;
    }
  }

  const Detector& detector_;
  InputSize input_;
  std::minstd_rand random_;
  bool has_objectness_ = false;
  bool is_first_ = true;
};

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
        if (rows && find_boxes(shown, *rows, matrix.rows)) return matrix.rows;
      }
    }
    return std::nullopt;
  }

  /// Where the outputs have that detection, which is the best, if they do.
  std::optional<Listing> listing_of(const Detection& found) const {
    for (const Sheet& matrix : trial_.matrices) {
      for (int64_t index = 0; index < matrix.rows * matrix.columns; ++index) {
        const int64_t row = index / matrix.columns;
        if (std::abs(matrix.at(trial_.outputs, row, index % matrix.columns) - found.score) >
            1e-5F) {
          continue;
        }
        if (std::optional<Listing> listing = find_boxes({&found, 1}, {&row, 1}, matrix.rows)) {
          listing->score = column_of(matrix, index % matrix.columns);
          find_labels(*listing, row, matrix.rows, found.class_index);
          return listing;
        }
      }
    }
    return std::nullopt;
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
    if (const auto& box = found.rotated_box) {
      return matches({(*box)[0], (*box)[1], (*box)[2], (*box)[3]});
    }
    Box clipped = found.box;
    for (size_t k = 0; k < clipped.size(); ++k) {
      clipped[k] = std::clamp(clipped[k], 0.0F, static_cast<float>(input_[k % 2]));
    }
    return matches(centred(found.box)) || matches(centred(clipped));
  }

  static Listing::Column column_of(const Sheet& matrix, int64_t column) {
    return {static_cast<int32_t>(matrix.tensor), static_cast<int32_t>(column),
            static_cast<int32_t>(matrix.columns), matrix.row_step < matrix.column_step};
  }

  /// A listing with only its boxes.
  std::optional<Listing> find_boxes(std::span<const Detection> found, std::span<const int64_t> rows,
                                    int64_t row_count) const {
    for (const Sheet& matrix : trial_.matrices) {
      for (int64_t column = 0; matrix.rows == row_count && column + 4 <= matrix.columns; ++column) {
        for (const BoxFormat& format : all_box_formats(input_)) {
          const auto in_row = [&](const Detection& d, int64_t row) {
            return same_box(d, box_at(format, trial_.outputs, matrix, row, column));
          };
          if (std::equal(found.begin(), found.end(), rows.begin(), in_row)) {
            return Listing{{}, column_of(matrix, column), {}, 0, format};
          }
        }
      }
    }
    return std::nullopt;
  }

  /// Two classes were planted, so theirs is a column of whole numbers that has them both.
  void find_labels(Listing& listing, int64_t row, int64_t row_count, int32_t class_index) const {
    for (const Sheet& matrix : trial_.matrices) {
      for (int64_t column = 0; matrix.rows == row_count && column < matrix.columns; ++column) {
        const float own = matrix.at(trial_.outputs, row, column);
        const float first = own - static_cast<float>(class_index);
        bool is_whole = first == 0 || first == 1;
        bool has_other = false;
        for (int64_t other = 0; other < row_count && is_whole; ++other) {
          const float label = matrix.at(trial_.outputs, other, column);
          is_whole = label == std::round(label) && label <= own + 1;
          has_other |= std::abs(label - own) == 1;
        }
        if (!is_whole || !has_other) continue;
        listing.label = column_of(matrix, column);
        listing.first_label = static_cast<int32_t>(first);
        return;
      }
    }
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
  Trial trial{Planter(detector, input).plant(tail, ends, planted_candidates), {}, {}};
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
  std::optional<Listing> listing =
      best.empty() ? std::nullopt : RowFinder(trial, input).listing_of(best[0]);
  if (!listing) return tail.is_complete() ? SelectionProof::contradicted : SelectionProof::open;
  if (detector.task != DetectorTask::detect || detector.batch > 1 ||
      (!listing->label && detector.classes > 1)) {
    return SelectionProof::open;
  }
  listing->is_zoomed = std::ranges::any_of(model.description.inputs, [](const Port& port) {
    return contains(port.measures, Measure::x_scale) || contains(port.measures, Measure::width);
  });
  detector.listing = listing;
  detector.selection.score_threshold = stated.score_threshold;
  return SelectionProof::listed;
}

}  // namespace edgewise
