#include "pipeline/comparison.h"

#include <numeric>

namespace edgewise {
namespace {

std::optional<Difference> difference_of(const Tensor& found, const Tensor& expected) {
  if (found.elements() != expected.elements()) return std::nullopt;
  Difference difference;
  const std::span<const float> values = expected.values<float>();
  difference.add(found.values<float>(), values);
  // Nothing has been compared then, which is no agreement.
  if (!values.empty() &&
      std::all_of(values.begin(), values.end(), [](float x) { return std::isnan(x); })) {
    difference.add(HUGE_VAL, 0);
  }
  return difference;
}

Tensor sorted(const Tensor& tensor) {
  Tensor copy(tensor.view());
  const std::span<float> values = copy.mutable_values<float>();
  std::sort(values.begin(), values.end(),
            [](float a, float b) { return std::strong_order(a, b) < 0; });
  return copy;
}

/// Where a table has its candidates' values: a box, the scores, and anything else.
struct Columns {
  int64_t count;
  int64_t step;
  int64_t end_of_scores;
};

std::optional<Columns> columns_of(const Detector& detector, const Shape& shape) {
  const int64_t end = 4 + detector.channels(Role::classes) +
                      (detector.grids[0].find(Role::objectness) != nullptr ? 1 : 0);
  const int64_t count = end + detector.channels(Role::mask_coefficients) +
                        detector.channels(Role::keypoints) + (detector.angle ? 1 : 0);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == count) return Columns{count, dense_strides(shape)[axis], end};
  }
  return std::nullopt;
}

}  // namespace

double snr_of(const ResultError& error) {
  if (!error.same_shape) return 0;
  return (error.difference.is_negligible() ? Difference() : error.difference).snr_db();
}

void Rung::begin(size_t sample) {
  sample_ = sample;
  ++samples;
}

void Rung::add(const std::string& result, const Tensor& found, const Tensor& expected) {
  merge(result, difference_of(found, expected));
}

void Rung::add_head(const std::string& result, const Tensor& found, const Tensor& expected) {
  std::optional<Difference> difference = difference_of(found, expected);
  const std::span<const float> values = expected.values<float>();
  if (difference && !values.empty()) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    const double spread = difference->signal - sum * sum / static_cast<double>(values.size());
    difference->signal = std::fmax(spread, difference->signal / 100);
  }
  merge(result, difference);
}

void Rung::add_logits(const std::string& result, const Tensor& found, const Tensor& expected,
                      float floor) {
  const auto above_floor = [floor](const Tensor& logits) {
    Tensor copy(logits.view());
    for (float& logit : copy.mutable_values<float>()) logit = std::max(logit, floor) - floor;
    return copy;
  };
  std::optional<Difference> difference = difference_of(above_floor(found), above_floor(expected));
  // A picture with no object has next to no signal, so it gets that of a few cells with one.
  if (difference) difference->signal += 4 * floor * floor;
  merge(result, difference);
}

void Rung::add_output(const std::string& result, const Tensor& found, const Tensor& expected,
                      const Description& model) {
  if (model.selects_results()) return add(result, sorted(found), sorted(expected));
  const std::optional<Columns> columns =
      model.detector ? columns_of(*model.detector, expected.shape()) : std::nullopt;
  if (!columns || found.elements() != expected.elements() ||
      std::isnan(expected.values<float>()[0])) {
    return add(result, found, expected);
  }
  Difference scores;
  Difference others;
  for (int64_t i = 0; i < expected.elements(); ++i) {
    const int64_t column = i / columns->step % columns->count;
    (column >= 4 && column < columns->end_of_scores ? scores : others)
        .add(found.values<float>()[i], expected.values<float>()[i]);
  }
  scores.signal += 1;  // A picture with no object has next to none.
  merge(result, others);
  merge(result + " (scores)", scores);
}

void Rung::merge(const std::string& result, const std::optional<Difference>& difference) {
  const auto known = std::find_if(results.begin(), results.end(),
                                  [&](const ResultError& error) { return error.name == result; });
  ResultError& all = known != results.end() ? *known : results.emplace_back(result);
  const ResultError own{result, difference.value_or(Difference()), difference.has_value()};
  all.difference.merge(own.difference);
  all.same_shape = all.same_shape && own.same_shape;
  if (snr_of(own) < worst_db_) {
    worst_db_ = snr_of(own);
    worst_sample = sample_;
  }
}

double Rung::snr_db() const {
  double worst = Difference().snr_db();
  for (const ResultError& error : results) worst = std::min(worst, snr_of(error));
  return worst;
}

double Rung::max_error() const {
  double largest = 0;
  for (const ResultError& error : results) largest = std::max(largest, error.difference.largest);
  return largest;
}

}  // namespace edgewise
