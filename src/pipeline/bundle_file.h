#pragma once

#include "device/runnable_bundle.h"
#include "pipeline/runner.h"
#include "targets/manifest.h"
#include "toolchains/script.h"

namespace edgewise {

/// A bundle with all that the toolchain adds: flags, the segments' own files, and simulators.
class BundleFile : public RunnableBundle {
 public:
  /// `options.file` is the bundle. Its flags for preprocessing, class names and plug-ins apply.
  BundleFile(const ModelOptions& options, Reporter& reporter);

  const Chip& chip() const { return *target_.chip; }
  Path compiled_folder() const { return folder() / chip().vendor->compiled_folder; }
  std::vector<std::string> npu_stems() const;
  /// All that no output may replace.
  std::vector<Path> paths() const;
  /// The model's inputs for each sample that the bundle holds out.
  std::vector<std::vector<Tensor>> held_out() const;

  /// With no `npus`, the segments' files run as they are.
  std::unique_ptr<Runner> runner(const Npus& npus = {}) const { return program<Runner>(npus); }
  /// By default the chip if this machine has one, or else the simulator if that is installed and
  /// the bundle is built, or else none. Sets `device`.
  Npus npus_on(std::optional<RunDevice>& device, Reporter& reporter) const;

 private:
  /// Null if it can be used.
  std::optional<Error> simulator_obstacle(const std::optional<Environment>& environment) const;

  Target target_;
};

}  // namespace edgewise
