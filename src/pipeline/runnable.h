#pragma once

#include "pipeline/bundle_file.h"

namespace edgewise {

/// A model file at one stage, or a bundle on one device.
class Runnable {
 public:
  /// With `fuse` off, an observer sees every value.
  Runnable(const ModelOptions& options, std::optional<Stage> stage, std::optional<RunDevice> device,
           bool fuse, Reporter& reporter);

  const Runner& runner() const { return *runner_; }
  /// Null for a model file.
  const BundleFile* bundle() const { return bundle_.get(); }
  std::optional<RunDevice> device() const { return device_; }
  /// The files that it was read from.
  const std::vector<Path>& paths() const { return paths_; }

 private:
  std::unique_ptr<BundleFile> bundle_;
  std::unique_ptr<Runner> runner_;
  std::optional<RunDevice> device_;
  std::vector<Path> paths_;
};

/// Throws an Error if `path` is a model file, and a device other than the CPU is asked for.
void check_device(const Path& path, std::optional<RunDevice> device);

}  // namespace edgewise
