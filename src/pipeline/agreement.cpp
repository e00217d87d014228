#include "pipeline/agreement.h"

#include <numeric>
#include "tasks/list.h"

namespace edgewise {
namespace {

std::optional<Difference> difference_of(const Tensor& found, const Tensor& expected) {
  if (found.elements() != expected.elements()) return std::nullopt;
  Difference difference;
  const std::span<const float> values = expected.values<float>();
  difference.add(found.values<float>(), values);
  // Nothing has been compared then, which is no agreement.
  if (!values.empty() && std::ranges::all_of(values, [](float x) { return std::isnan(x); })) {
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

}  // namespace

double snr_of(const ResultError& error) {
  if (!error.same_shape) return 0;
  return (error.difference.is_negligible() ? Difference() : error.difference).snr_db();
}

void Agreement::begin(size_t sample) {
  sample_ = sample;
  ++samples;
}

void Agreement::add(const std::string& result, const Tensor& found, const Tensor& expected) {
  merge(result, difference_of(found, expected));
}

void Agreement::add_head(const std::string& result, const Tensor& found, const Tensor& expected) {
  std::optional<Difference> difference = difference_of(found, expected);
  const std::span<const float> values = expected.values<float>();
  if (difference && !values.empty()) {
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    const double spread = difference->signal - sum * sum / static_cast<double>(values.size());
    difference->signal = std::fmax(spread, difference->signal / 100);
  }
  merge(result, difference);
}

void Agreement::add_logits(const std::string& result, const Tensor& found, const Tensor& expected,
                           float floor) {
  const auto above_floor = [floor](const Tensor& logits) {
    Tensor copy(logits.view());
    for (float& logit : copy.mutable_values<float>()) logit = std::max(logit, floor) - floor;
    return copy;
  };
  std::optional<Difference> difference = difference_of(above_floor(found), above_floor(expected));
  // An image with no object has next to no signal, so it gets that of a few cells with one.
  if (difference) difference->signal += 4 * floor * floor;
  merge(result, difference);
}

void Agreement::add_output(const std::string& result, const Tensor& found, const Tensor& expected,
                           const Description& model) {
  if (model.selects_results()) return add(result, sorted(found), sorted(expected));
  const auto columns = task_of(model).score_columns(model, expected.shape());
  if (!columns || found.elements() != expected.elements() ||
      std::isnan(expected.values<float>()[0])) {
    return add(result, found, expected);
  }
  Difference scores;
  Difference others;
  for (int64_t i = 0; i < expected.elements(); ++i) {
    const int64_t column = i / columns->step % columns->count;
    (column >= columns->first && column < columns->end ? scores : others)
        .add(found.values<float>()[i], expected.values<float>()[i]);
  }
  scores.signal += 1;  // An image with no object has next to none.
  merge(result, others);
  merge(result + " (scores)", scores);
}

void Agreement::merge(const std::string& result, const std::optional<Difference>& difference) {
  const auto known =
      std::ranges::find_if(results, [&](const ResultError& error) { return error.name == result; });
  ResultError& all = known != results.end() ? *known : results.emplace_back(result);
  const ResultError own{result, difference.value_or(Difference()), difference.has_value()};
  all.difference.merge(own.difference);
  all.same_shape = all.same_shape && own.same_shape;
  if (snr_of(own) < worst_db_) {
    worst_db_ = snr_of(own);
    worst_sample = sample_;
  }
}

double Agreement::snr_db() const {
  double worst = Difference().snr_db();
  for (const ResultError& error : results) worst = std::min(worst, snr_of(error));
  return worst;
}

double Agreement::max_error() const {
  double largest = 0;
  for (const ResultError& error : results) largest = std::max(largest, error.difference.largest);
  return largest;
}

}  // namespace edgewise
