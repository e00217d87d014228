#include "data/wrong_scale.h"

namespace edgewise {

bool takes_float_images(const Model& model) {
  return !model.graph.inputs.empty() && model.description.inputs[0].layout &&
         model.graph.type(model.graph.inputs[0]).dtype == DType::float32;
}

Error wrong_scale(const Port& port, const SampleSet& samples, const std::string& evidence,
                  bool is_too_large) {
  std::string help = "arrays are not preprocessed, so normalize them as in training";
  if (const Preprocessing* preprocessing = samples.preprocessing_used(0)) {
    help = cat("images get --mean ", join(preprocessing->mean, ","), " --std ",
               join(preprocessing->deviation, ","), "; give those of training, such as ",
               is_too_large ? "--std 255" : "--std 1", ", or let `edgewise doctor` find them");
  }
  return {"input-range"_code,
          cat("the values for `", port.name, "` are far too ", is_too_large ? "large" : "small",
              " for this model: ", evidence),
          help};
}

}  // namespace edgewise
