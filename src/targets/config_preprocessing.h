#pragma once

#include "targets/user_config.h"

namespace edgewise {

/// Judges the preprocessing that a vendor's file states. Each check throws an Error where the
/// results would be wrong, unless a flag takes the file's place.
class ConfigPreprocessing {
 public:
  ConfigPreprocessing() = default;
  explicit ConfigPreprocessing(const JobSettings& job)
      : flags_(job.preprocessing), has_zoo_(job.parse.zoo.has_value()) {}

  const PreprocessingFlags& flags() const { return flags_; }

  // `subject` is the place and what stands there: "`x.alls`, line 1: `normalization`".

  /// Against the preprocessing that `port` had before the file gave it another.
  void check_against(const Preprocessing& own, const Port& port, std::string_view subject,
                     Reporter& reporter) const;
  /// For a mean and a std that are meant for pixels of 0..1, where the chip's are 0..255.
  void check_units(const Preprocessing& preprocessing, std::string_view subject,
                   Reporter& reporter) const;

 private:
  PreprocessingFlags flags_;
  bool has_zoo_ = false;  ///< A zoo's preprocessing is for its own weights, so it proves nothing.
};

}  // namespace edgewise
