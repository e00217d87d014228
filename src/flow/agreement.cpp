#include "flow/agreement.h"

#include <cmath>

namespace edgewise {

Agreement::Agreement(const ModelFile& file, const SampleSet& samples, int threads)
    : file_(file), samples_(samples), threads_(threads), expected_(results(Stage::source)) {}

std::vector<Tensor> Agreement::results(Stage stage) const {
  const Runner runner(file_, stage);
  Runner::Session session(runner, threads_);
  std::vector<Tensor> all;
  for (size_t index = 0; index < samples_.size(); ++index) {
    session.run(samples_.load(index).inputs, true);
    for (const ConstView& result :
         file_.description().detector ? session.heads() : session.outputs()) {
      all.push_back(Tensor(result).converted(DType::float32));
    }
  }
  return all;
}

double Agreement::snr_db(Stage stage) const {
  constexpr double limit = 200;
  const std::vector<Tensor> actual = results(stage);
  const size_t per_sample = expected_.size() / samples_.size();
  double worst = limit;
  for (size_t result = 0; result < per_sample; ++result) {
    double signal = 0;
    double noise = 0;
    for (size_t index = result; index < expected_.size(); index += per_sample) {
      const float* found = actual[index].view().as<float>();
      for (const double value : expected_[index].values<float>()) {
        const double difference = *found++ - value;
        if (!std::isfinite(value)) continue;
        signal += value * value;
        noise += difference * difference;
      }
    }
    if (noise != 0) worst = std::min(worst, std::fmax(10 * std::log10(signal / noise), -limit));
  }
  return worst;
}

}  // namespace edgewise
