#pragma once

#include "device/self_test.h"
#include "runtime/model_file.h"

namespace edgewise {

/// A `.ewm` or a bundle, opened with what a board has.
struct Deployed {
  /// By default a bundle runs on the NPU if this machine has such a chip, and else on the CPU.
  Deployed(const Path& path, std::optional<RunDevice> wanted);
  /// Of a `.ewm`.
  explicit Deployed(std::string_view bytes);

  /// With the heads, even where the chip hides them.
  const Model& model() const { return bundle ? bundle->shell() : program->model(); }
  const Description& description() const { return model().description; }
  /// Throws an Error unless it runs on the NPU.
  std::vector<SegmentTest> test() const;

  std::unique_ptr<RunnableBundle> bundle;
  RunDevice device = RunDevice::cpu;
  Npus npus;
  std::unique_ptr<Program> program;

 private:
  void adopt(CompiledModel model);
};

/// Throws an Error if `path` is a model file, and a device other than the CPU is asked for.
void check_device(const Path& path, std::optional<RunDevice> device);

}  // namespace edgewise
