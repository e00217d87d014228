#pragma once

#include "compile/compile.h"
#include "data/samples.h"
#include "pipeline/model_file.h"
#include "runtime/session.h"

namespace edgewise {

/// One stage of a model: the quantized stage in the emulator, and the others in the runtime.
class Runner : public Program {
 public:
  Runner(const ModelFile& file, Stage stage, bool fuse = true)
      : Runner(file.at(stage), stage, fuse) {}
  /// For a model at that stage.
  Runner(Model model, Stage stage, bool fuse = true)
      : Program(stage < Stage::quantized ? compiled(std::move(model)) : std::move(model), fuse) {}

  Runner(Model model, ExecutorMaker maker, int sessions)
      : Program(std::move(model), std::move(maker), sessions) {}

 private:
  static Model compiled(Model model) {
    return {std::move(model.description), compile(model.graph)};
  }
};

}  // namespace edgewise
