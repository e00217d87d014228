#pragma once

#include "base/thread_pool.h"
#include "data/frames.h"
#include "pipeline/model_file.h"
#include "pipeline/quantize_flags.h"
#include "vendors/list.h"

namespace edgewise {

struct GivenFlag {
  std::string name;
  std::optional<std::string> value;
  bool takes_a_path = false;
};

struct BuildOptions {
  ModelOptions model;
  Path output;                           ///< For `convert` and for a bundle, a folder.
  std::vector<std::string> calibration;  ///< As SampleSet takes them.
  Trust trust = Trust::no;
  QuantizeFlags quantize;
  int threads = available_threads();
  std::map<std::string, Path> configs;  ///< By the flag of a vendor's ConfigFormat.
  bool builds = true;  ///< `convert` runs the vendor's compiler, if that is installed.
  bool writes_report = false;
  bool shows_images = false;  ///< In the report.
  /// All but those for the output and threads, as typed, for the commands in a report.
  std::vector<GivenFlag> given_flags;
  Path scratch;  ///< A folder that is gone after the verb, so those commands cannot name it.
  bool compare = false;  ///< For `parse`.
  std::vector<std::string> compare_samples;

  /// Whether that vendor's config is given, and names the model, the chip and the samples.
  bool is_described_by(const Vendor& vendor) const {
    return vendor.config && vendor.config->describes_job && configs.contains(vendor.config->flag);
  }
  bool has_samples() const {
    return !calibration.empty() || std::ranges::any_of(all_vendors(), [&](const Vendor& one) {
      return is_described_by(one);
    });
  }
};

}  // namespace edgewise
