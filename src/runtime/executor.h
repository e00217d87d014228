#pragma once

#include "base/thread_pool.h"
#include "decode/findings.h"
#include "ir/emulator.h"
#include "kernels/pixel/frame.h"

namespace edgewise {

/// How far to run: some decoders need only the heads.
enum class Until { heads, outputs };

/// Runs one graph on one kind of device, a sample at a time. Each thread needs its own.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Throws Invalid unless `inputs` have the graph's types. They are read where they are.
  virtual void run(Inputs inputs, Until until = Until::outputs, Observer observer = {}) = 0;
  /// One of the graph's results, valid until the next run. It may lie inside an input.
  virtual ConstView result(ValueId id) const = 0;
  /// Offers the image for an input. If it is taken, a view with no data stands for it in `run`.
  virtual bool take_frame(size_t /*input*/, const Frame& /*frame*/) { return false; }
  /// Says how the next runs will be decoded, which a chip that decodes must know before.
  virtual void select(const DecodeOptions& /*options*/) {}
  /// The last run's heads, if they lie in a chip's memory.
  virtual ChipHeads* chip_heads() { return nullptr; }
  /// What a chip has decoded by itself in the last run, in the input's pixels.
  virtual std::optional<Findings> findings() const { return std::nullopt; }
  /// Its threads, if it has any, for work between runs such as reading a frame.
  virtual ThreadPool* pool() { return nullptr; }
};

}  // namespace edgewise
