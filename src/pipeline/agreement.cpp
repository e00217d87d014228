#include "pipeline/agreement.h"

namespace edgewise {

Agreement::Agreement(const ModelFile& file, const SampleSet& samples, int threads)
    : file_(file), samples_(samples), threads_(threads), expected_(results(Stage::source)) {}

std::vector<Tensor> Agreement::results(Stage stage) const {
  const Runner runner(file_, stage);
  Session session(runner, threads_);
  std::vector<Tensor> all;
  for (size_t index = 0; index < samples_.size(); ++index) {
    const Sample sample = samples_.load(index);
    session.run(sample.inputs, false);
    for (const ConstView& result :
         file_.description().detector ? session.heads() : session.graph_outputs()) {
      all.push_back(Tensor(result).converted(DType::float32));
    }
  }
  return all;
}

double Agreement::snr_db(Stage stage) const {
  const std::vector<Tensor> actual = results(stage);
  const size_t per_sample = expected_.size() / samples_.size();
  double worst = Difference().snr_db();
  for (size_t result = 0; result < per_sample; ++result) {
    Difference difference;
    for (size_t index = result; index < expected_.size(); index += per_sample) {
      difference.add(actual[index].values<float>(), expected_[index].values<float>());
    }
    worst = std::min(worst, difference.snr_db());
  }
  return worst;
}

}  // namespace edgewise
