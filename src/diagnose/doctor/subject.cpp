#include "diagnose/doctor/subject.h"

#include <numeric>

#include "diagnose/doctor/gather.h"
#include "diagnose/doctor/recipes.h"
#include "tasks/detect/heads/heads.h"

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
        if (inputs.size() != 1 || !inputs[0].layout) {
          throw Error("input-mismatch"_code,
                      "`doctor` is for a model whose one input takes a picture",
                      "`verify` checks any model against --reference and --device-outputs");
        }
        is_stated = inputs[0].recipe || options.recipe.any();
        if (!is_stated) {
          inputs[0].recipe = usual_recipe(inputs[0], description.classifier.has_value());
        }
      }) {}

std::optional<Decoder> likeliest_decoder(const ModelFile& file, DoctorOptions options) {
  const std::optional<InputSize> input = picture_input(file.description());
  if (file.description().classes() > 0 || !input || file.kind() == FileKind::compiled) return {};
  std::optional<Decoder> best;
  double highest = 0;
  for (const Decoder decoder : decoders_that_fit(file.at(Stage::parsed), *input)) {
    try {
      Reporter unheard;
      options.model.parse.decoder = decoder;
      options.reference.clear();
      const Model model = Subject(options.model, unheard).model();
      const Port& port = model.description.inputs[0];
      const TrialSet set = gather_trial_set(model, options, unheard, 16);
      Trials trials(model, Stage::optimized, set, options.threads);
      const Recipe recipe = race(trials, with_each_normalization(port.recipe.value(), port), 160);
      trials.extend({&recipe, 1}, trials.pictures());
      const std::vector<double> scores = trials.scores(recipe);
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
