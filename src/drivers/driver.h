#pragma once

#include <memory>

#include "base/files.h"
#include "decode/findings.h"
#include "drivers/device_io.h"

namespace edgewise {

/// An NPU segment that a vendor's compiler has built, and what its bundle says about it.
struct CompiledSegment {
  Path file;
  std::string arch;
  DeviceIo io;
  std::optional<std::string> compiler_version;
  /// For each of `io`'s tensors, other names by which the vendor's runtime may know it.
  std::vector<std::vector<std::string>> input_aliases;
  std::vector<std::vector<std::string>> output_aliases;
  // For a chip that decodes.
  int32_t classes = 0;
  ImageSize image;

  /// `tensor` in the shape of `wanted`, up to the chip's own batch. Throws an Error unless it fits
  /// that, and so many bytes.
  NativeTensor fitted(const NativeTensor& tensor, int64_t bytes, const DeviceTensor& wanted) const;
  /// For each wanted tensor, its place among `names`; by their order, unless all are there.
  std::vector<size_t> places(std::span<const DeviceTensor> wanted,
                             std::span<const std::string> names) const;
  /// Throws the Error for a file that is not what the manifest describes.
  [[noreturn]] void fail_as_different(std::string_view cause) const;
};

/// The memory for one run at a time. Methods throw an Error.
class NpuContext {
 public:
  virtual ~NpuContext() = default;

  /// From `inputs` to `outputs`, with all that caches need.
  virtual void run() = 0;
  // For a chip that decodes, as in Executor. It has no `outputs`.
  virtual void select(const DecodeOptions& /*options*/) {}
  virtual std::optional<Findings> findings() const { return std::nullopt; }

  /// In the order and the shapes of `device_io`. A frame's bytes may go to several planes in turn.
  std::vector<std::vector<NativeTensor>> inputs;
  std::vector<NativeTensor> outputs;
};

/// A segment that is loaded. Threads share it, and it outlives its contexts.
class NpuModel {
 public:
  virtual ~NpuModel() = default;

  virtual std::unique_ptr<NpuContext> make_context() = 0;

  std::string runtime;  ///< The library's name and version.
  int contexts = 2;     ///< How many keep the chip busy, while the host works for one of them.
};

/// How one family of chips is reached on a board.
struct Driver {
  std::vector<std::string_view> archs;  ///< What the vendor's names for its chips start with.
  std::string_view folder;              ///< Of the compiled files, in a bundle.
  std::string_view ending;
  /// Whether this machine has such a chip, even if its library will not work.
  bool (*is_present)();
  /// Throws an Error.
  std::unique_ptr<NpuModel> (*load)(const CompiledSegment&);
};

template <class Model>
std::unique_ptr<NpuModel> load_as(const CompiledSegment& segment) {
  return std::make_unique<Model>(segment);
}

/// Null if there is none.
const Driver* driver_for(std::string_view arch);

/// Seconds after which a run counts as hung.
inline constexpr int npu_timeout = 10;

/// The text of a file in /proc or /sys, on one line. Empty if there is none.
std::string system_text(const Path& path);
/// "this board, a Radxa ROCK 5B", as far as it tells.
std::string this_board();

/// Of a text in a C structure, which need not end in a zero.
inline std::string text_in(std::span<const char> field) {
  return {field.begin(), std::ranges::find(field, '\0')};
}

/// The numbers that `text` starts with, as in "1.23.10_beta".
using Version = std::array<int64_t, 3>;
Version version_in(std::string_view text);

}  // namespace edgewise
