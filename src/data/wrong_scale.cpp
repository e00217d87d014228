#include "data/wrong_scale.h"

namespace edgewise {

bool takes_float_pictures(const Model& model) {
  return !model.graph.inputs.empty() && model.description.inputs[0].layout &&
         model.graph.type(model.graph.inputs[0]).dtype == DType::float32;
}

Error wrong_scale(const Port& port, const SampleSet& samples, const std::string& evidence,
                  bool is_too_large) {
  std::string help = "an array is the input as it is, so normalize it as in training";
  if (const Recipe* recipe = samples.recipe_used(0)) {
    help = cat("pictures get --mean ", join(recipe->mean, ","), " --std ",
               join(recipe->deviation, ","), "; state those of training, such as ",
               is_too_large ? "--std 255" : "--std 1", ", or let `edgewise doctor` find them");
  }
  return {"input-range"_code,
          cat("the values for `", port.name, "` are far too ", is_too_large ? "large" : "small",
              " for this model: ", evidence),
          help};
}

}  // namespace edgewise
