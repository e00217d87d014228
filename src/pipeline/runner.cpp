#include "pipeline/runner.h"

#include "compile/compile.h"

namespace edgewise {
namespace {

Model as_it_runs(Model model, Stage stage) {
  if (stage < Stage::quantized) model.graph = compile(model.graph);
  return model;
}

}  // namespace

Runner::Runner(const ModelFile& file, Stage stage, bool fuse)
    : Runner(file.at(stage), stage, fuse) {}

Runner::Runner(Model model, Stage stage, bool fuse)
    : Program(as_it_runs(std::move(model), stage), fuse) {}

}  // namespace edgewise
