#pragma once

#include "diagnose/doctor/search.h"
#include "diagnose/doctor/subject.h"

namespace edgewise {

struct Diagnosis {
  RankedBy ranked_by = RankedBy::nothing;
  std::vector<RankedPreprocessing> preprocessing;  ///< Best first.
  std::optional<std::string> decoder;              ///< If the model needs one, and none was named.
  std::optional<Camera> camera;                    ///< As the frames really are.
  std::vector<Cause> causes;                       ///< From the input's end of the pipeline on.
  std::vector<std::string> checked;                ///< The parts that were looked at.

  /// Those that state the best preprocessing, the camera and the decoder.
  std::string flags() const;
};

Diagnosis diagnose_model(const DoctorOptions& options, Reporter& reporter);

}  // namespace edgewise
