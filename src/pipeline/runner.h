#pragma once

#include "data/samples.h"
#include "pipeline/model_file.h"
#include "runtime/session.h"

namespace edgewise {

/// One stage of a model: the quantized stage in the emulator, and the others in the runtime.
class Runner : public Program {
 public:
  Runner(const ModelFile& file, Stage stage, bool fuse = true);
  /// For a model at that stage.
  Runner(Model model, Stage stage, bool fuse = true);
};

}  // namespace edgewise
