#pragma once

#include "pipeline/runner.h"
#include "targets/manifest.h"
#include "toolchains/script.h"

namespace edgewise {

/// Where a bundle's NPU segments run.
enum class RunDevice { simulator, cpu };
constexpr auto names(RunDevice) { return std::array{"simulator", "cpu"}; }

/// The folder of the bundle that `path` is, or whose manifest it is.
std::optional<Path> bundle_at(const Path& path);

/// A bundle, opened to be run. It must outlive its runners.
class BundleFile {
 public:
  /// `options.file` is the bundle. Its flags for preprocessing, class names and plug-ins apply.
  BundleFile(const ModelOptions& options, Reporter& reporter);

  const Path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  const Chip& chip() const { return *target_.chip; }
  Path compiled_folder() const { return folder_ / chip().vendor->compiled_folder; }
  std::vector<std::string> npu_stems() const;
  /// All that no output may replace.
  std::vector<Path> paths() const;
  /// The model's inputs for each sample that the bundle holds out.
  std::vector<std::vector<Tensor>> held_out() const;
  /// Whether the chip gives the tensors that the decoder reads, and not something made of them.
  bool shows_tensors() const;

  /// The segments' files, as they are.
  std::unique_ptr<Runner> on_the_cpu() const;
  std::unique_ptr<Runner> in_the_simulator(std::shared_ptr<Script> script) const;
  /// By default in the simulator, if that is installed and the bundle is built. Sets `device`.
  std::unique_ptr<Runner> on(std::optional<RunDevice>& device, Reporter& reporter) const;

  /// For each segment, its file made ready to run.
  const Runner& part(size_t segment) const { return *parts_[segment]; }
  const Description& description() const { return shell_.description; }

 private:
  void open_parts(const ModelOptions& options, Reporter& reporter);
  void make_shell();
  /// Null if it can be used.
  std::optional<Error> simulator_obstacle(const std::optional<Environment>& environment) const;

  Path folder_;
  Manifest manifest_;
  Target target_;
  std::vector<std::unique_ptr<Runner>> parts_;
  Model shell_;  ///< Its graph has the model's inputs, heads and outputs, named as in the manifest.
};

}  // namespace edgewise
