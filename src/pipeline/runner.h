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
  Runner(Model model, Stage stage, bool fuse = true, const std::vector<Model>& smaller = {})
      : Program(ready(std::move(model), stage), fuse,
                mapped(smaller, [&](const Model& one) { return ready(one, stage); })) {}

  Runner(Model model, ExecutorMaker maker, int sessions)
      : Program(std::move(model), std::move(maker), sessions) {}

 private:
  static Model ready(Model model, Stage stage) {
    if (stage >= Stage::quantized) return model;
    return {std::move(model.description), compile(model.graph)};
  }
};

}  // namespace edgewise
