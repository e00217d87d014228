#pragma once

#include "base/files.h"
#include "device/fidelity.h"
#include "drivers/device_io.h"
#include "ir/model.h"

namespace edgewise {

// What a bundle says about itself, as it is read. See docs/bundles.md.

inline constexpr std::string_view bundle_format = "edgewise-bundle";
inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view decoder_name = "decoder.ewm";
inline constexpr int64_t manifest_version = 1;
// These follow an NPU segment's stem.
inline constexpr std::string_view scales_ending = "_scales.json";
inline constexpr std::string_view sources_ending = "_sources.json";
inline constexpr std::string_view record_ending = "_build.json";     ///< Among the compiled files.
inline constexpr std::string_view self_test_ending = "_self_test_";  ///< Likewise, with a number.

struct ListedSegment {
  std::string file;
  Device device = Device::npu;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  int32_t repeat = 1;
  std::optional<std::string> runtime_file;
  DeviceIo device_io;

  std::string stem() const { return Path(file).stem(); }

  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("device", self.device);
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("repeat", self.repeat);
    field("runtime_file", self.runtime_file);
    field("device_io", self.device_io);
  }
};

/// A manifest that has been read. The files that it names lie within its folder.
struct Manifest {
  std::string arch;
  Description description;  ///< Its inputs, outputs, decoder and class names.
  std::vector<std::string> heads;
  std::vector<Shape> head_shapes;
  std::vector<ListedSegment> segments;
  std::optional<Fidelity> estimate;  ///< On the samples that the bundle holds out.
};

/// Throws an Error if it is damaged. `parse` gives the JSON of `file`.
Manifest manifest_in(const Path& file, FunctionRef<Document()> parse);

/// The folder of the bundle that `path` is, or whose manifest it is.
std::optional<Path> bundle_at(const Path& path);

}  // namespace edgewise
