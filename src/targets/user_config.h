#pragma once

#include <memory>

#include "pipeline/build_options.h"
#include "targets/bundle.h"

namespace edgewise {

/// A file that the user wrote for a vendor's tool. Flags win over it. Each of its keys or commands
/// is honoured, passed through to the bundle, or named in a warning.
class UserConfig {
 public:
  virtual ~UserConfig() = default;

  /// Before the model is opened: its path, the target, shapes, the cut, placement, the output.
  virtual void complete(BuildOptions& /*options*/, Reporter& /*reporter*/) const {}
  /// Once it is open, and before the preprocessing flags are applied: recipes and thresholds.
  virtual void describe(Description& description, Reporter& reporter) const = 0;
  /// How the vendor reads an array that --calib gives for the input of that index.
  virtual RawFormat convention(const Port& port, size_t index) const = 0;
  /// Asked only without --calib.
  virtual std::optional<SampleSet> samples(const Model& /*model*/, Reporter& /*reporter*/) const {
    return std::nullopt;
  }

  /// What it says of quantization, for this lowered graph.
  virtual void steer(QuantizeOptions& options, const Graph& graph, Reporter& reporter) const = 0;

  virtual Vendor vendor() const = 0;
  /// For a bundle of that vendor.
  virtual void hand_over(BundleOptions& options) const = 0;
  /// In its place: warns of all that only such a bundle could carry.
  virtual void name_unused(Reporter& reporter) const = 0;
  /// The files that it has read, which no output may replace.
  virtual std::vector<Path> paths() const = 0;
};

// Each throws an Error with the file and the line.
std::unique_ptr<UserConfig> open_rdk_config(const Path& path, Reporter& reporter);
std::unique_ptr<UserConfig> open_model_script(const Path& path, Reporter& reporter);

}  // namespace edgewise
