#pragma once

#include "commands/doctor.h"

namespace edgewise {

/// A model that is given a recipe if it has none, so that pictures and frames can be read for it.
struct Subject {
  Subject(const ModelOptions& options, Reporter& reporter);

  /// The fastest one in float, where the file has any.
  Stage stage() const { return std::max(file.first_stage(), Stage::optimized); }
  Model model() const { return file.at(stage()); }
  std::optional<Recipe> stated() const {
    return is_stated ? file.description().inputs[0].recipe : std::nullopt;
  }

  bool is_stated = false;
  ModelFile file;
};

/// For a detector that came without its tail. Null if no family fits, or all fail.
std::optional<Decoder> likeliest_decoder(const ModelFile& file, DoctorOptions options);

}  // namespace edgewise
