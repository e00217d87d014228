#pragma once

#include "diagnose/doctor/trial_set.h"

namespace edgewise {

struct DoctorOptions {
  ModelOptions model;
  LabelPaths data;
  std::optional<int32_t> label_offset;
  std::vector<std::string> reference;
  std::optional<Path> device_input;
  std::optional<DumpType> device_input_type;
  std::optional<Path> detections;
  std::optional<Path> decoder_settings;
  int threads = available_threads();
};

/// A model that gets preprocessing if it has none, so that images and frames can be read for it.
struct Subject {
  Subject(const ModelOptions& options, Reporter& reporter);

  /// The fastest one in float, where the file has any.
  Stage stage() const { return std::max(file.first_stage(), Stage::optimized); }
  Model model() const { return file.at(stage()); }
  std::optional<Preprocessing> stated() const {
    return is_stated ? file.description().inputs[0].preprocessing : std::nullopt;
  }

  bool is_stated = false;
  ModelFile file;
};

/// For a model that came without its tail. Null if no family fits, or all fail.
std::optional<std::string> likeliest_decoder(const ModelFile& file, DoctorOptions options);

/// Reads at most `most` of the images, with their labels or reference outputs.
TrialSet gather_trial_set(const Model& model, const DoctorOptions& options, Reporter& reporter,
                          size_t most = 1000);

}  // namespace edgewise
