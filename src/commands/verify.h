#pragma once

#include "base/thread_pool.h"
#include "data/dumps/dumps.h"
#include "pipeline/agreement.h"
#include "pipeline/model_file.h"

namespace edgewise {

struct VerifyOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< As SampleSet takes them. Without any, noise is used.
  int most_samples = 4;
  std::vector<std::string> reference;
  std::vector<std::string> device_outputs;
  DumpFlags storage;                    ///< Of `device_outputs`.
  std::optional<Path> compiled;         ///< Stands for the stage that would be compiled anew.
  std::vector<std::string> tolerances;  ///< Each `RUNG=DB`.
  int threads = available_threads();
};

struct Verification {
  std::vector<Agreement> agreements;  ///< From the top down.

  bool fits() const;
};

Verification verify_model(const VerifyOptions& options, Reporter& reporter);

}  // namespace edgewise
