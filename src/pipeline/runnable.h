#pragma once

#include "device/deployed.h"
#include "pipeline/bundle_file.h"

namespace edgewise {

/// A model file at one stage, or a bundle on one device.
class Runnable {
 public:
  /// With `fuse` off, an observer sees every value.
  Runnable(const ModelOptions& options, std::optional<Stage> stage, std::optional<RunDevice> device,
           bool fuse, Reporter& reporter);

  explicit Runnable(std::unique_ptr<Runner> runner) : runner_(std::move(runner)) {}

  const Runner& runner() const { return *runner_; }
  /// Null for a model file.
  const BundleFile* bundle() const { return bundle_.get(); }
  std::optional<RunDevice> device() const { return device_; }
  const Npus& npus() const { return npus_; }
  /// The files that it was read from.
  const std::vector<Path>& paths() const { return paths_; }

 private:
  std::unique_ptr<BundleFile> bundle_;
  Npus npus_;
  std::unique_ptr<Runner> runner_;
  std::optional<RunDevice> device_;
  std::vector<Path> paths_;
};

}  // namespace edgewise
