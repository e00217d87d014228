#pragma once

#include "pipeline/bundle_file.h"

namespace edgewise {

/// Runs a bundle's segments one after another: those for the NPU in `simulator`, or without one on
/// the CPU like the others. `shell` has the model's inputs and results, by their names.
std::unique_ptr<Executor> make_chain(const BundleFile& bundle, const Graph& shell,
                                     Script* simulator, int threads);

[[noreturn]] void fail_in_the_simulator(const Toolchain& toolchain, const Invalid& cause);

}  // namespace edgewise
