#pragma once

#include "diagnose/doctor/recipe_search.h"

namespace edgewise {

struct DoctorOptions {
  ModelOptions model;
  LabelPaths data;
  std::optional<int32_t> label_offset;
  std::vector<std::string> reference;
  std::optional<std::string> device_input;
  std::optional<DumpType> device_input_type;
  std::optional<Path> detections;
  std::optional<Path> decoder_settings;
  int threads = available_threads();
};

struct Diagnosis {
  RankedBy ranked_by = RankedBy::nothing;
  std::vector<RankedRecipe> preprocessing;  ///< Best first.
  std::optional<Decoder> decoder;           ///< If the model needs one, and none was named.
  std::optional<Camera> camera;             ///< As the frames really are.
  std::vector<Cause> causes;                ///< From the input's end of the pipeline on.
  std::vector<std::string> checked;         ///< The parts that were looked at.

  /// Those that state the best recipe, the camera and the decoder.
  std::string flags() const;
};

Diagnosis diagnose_model(const DoctorOptions& options, Reporter& reporter);

}  // namespace edgewise
