#pragma once

#include <mutex>

#include "base/document.h"
#include "host/child.h"
#include "host/process.h"
#include "tensor/tensor.h"
#include "toolchains/environment.h"

namespace edgewise {

/// A toolchain's script at work on a bundle. It is our own copy, never the one in the bundle, and
/// it works in a temporary folder. Where the vendor's tool fails, methods throw Invalid with its
/// words.
class Script {
 public:
  /// Builds into `compiled` by that route, or without one takes what is built there. `arguments` go
  /// to the script, and all that it prints to `log`, if that is not empty.
  Script(const Toolchain& toolchain, const Environment& environment, const Path& bundle,
         const Path& compiled, const std::optional<std::string>& route,
         std::span<const std::string> arguments, Path log, Reporter& reporter);

  /// Runs an NPU segment in the simulator. Tensors are as its `device_io` has them. Several threads
  /// may call it.
  std::vector<Tensor> simulate(const std::string& stem, std::span<const Tensor> inputs);

 private:
  Document await_answer(Reporter& reporter);

  TemporaryFolder folder_;
  Path log_;
  std::optional<Child> child_;
  std::mutex mutex_;
};

}  // namespace edgewise
