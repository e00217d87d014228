#include "diagnose/doctor/subject.h"

#include <numeric>

#include "diagnose/doctor/candidates.h"
#include "diagnose/doctor/search.h"

namespace edgewise {

namespace {

ModelOptions to_diagnose(ModelOptions options) {
  options.purpose = Purpose::diagnosing;
  return options;
}

}  // namespace

Subject::Subject(const ModelOptions& options, Reporter& reporter)
    : file(to_diagnose(options), reporter, Stage::compiled, [&](Description& description) {
        std::vector<Port>& inputs = description.inputs;
        if (description.given_inputs() != 1 || description.has_state() || !inputs[0].layout) {
          throw Error("input-mismatch"_code,
                      "`doctor` is for a model whose one input takes an image",
                      "`verify` checks any model against --reference and --device-outputs");
        }
        is_stated = inputs[0].preprocessing || options.preprocessing.any();
        if (!is_stated) {
          inputs[0].preprocessing = usual_preprocessing(inputs[0], task_of(description).usual_fit);
        }
      }) {}

std::optional<std::string> likeliest_decoder(const ModelFile& file, DoctorOptions options) {
  if (!file.description().decoders.empty() || file.kind() == FileKind::compiled) return {};
  std::optional<std::string> best;
  double highest = 0;
  for (const std::string& decoder : families_that_fit(file.at(Stage::parsed))) {
    try {
      Reporter unheard;
      options.model.parse.decoder = decoder;
      options.reference.clear();
      const Model model = Subject(options.model, unheard).model();
      const Port& port = model.description.inputs[0];
      const TrialSet set = gather_trial_set(model, options, unheard, 16);
      Trials trials(model, Stage::optimized, set, options.threads);
      const Preprocessing preprocessing =
          race(trials, with_each_normalization(port.preprocessing.value(), port), 160);
      trials.extend({&preprocessing, 1}, trials.images());
      const std::vector<double> scores = trials.scores(preprocessing);
      const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
      if (total > highest) best = decoder;
      highest = std::max(highest, total);
    } catch (const Error&) {
      continue;  // It needs anchors, or its classes are not the labels'.
    }
  }
  return best;
}

}  // namespace edgewise
