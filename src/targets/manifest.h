#pragma once

#include "targets/earlier_bundle.h"
#include "targets/fidelity.h"
#include "targets/pieces.h"

// What a bundle says about itself, to programs. See docs/bundles.md.

namespace edgewise {

inline constexpr std::string_view bundle_format = "edgewise-bundle";
inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view decoder_name = "decoder.ewm";
inline constexpr std::string_view script_name = "compile.py";
inline constexpr std::string_view driver_name = "edgewise_driver.py";
inline constexpr std::string_view log_name = "build.log";  ///< Among the compiled files.
// These follow an NPU segment's stem.
inline constexpr std::string_view scales_ending = "_scales.json";
inline constexpr std::string_view sources_ending = "_sources.json";
inline constexpr std::string_view record_ending = "_build.json";  ///< Among the compiled files.

/// For an input with preprocessing, bytes in that file are pixels.
inline std::string held_out_name(size_t sample, size_t input) {
  return cat("held_out/", sample, "_", input, ".npy");
}

/// `files` are all that the bundle has besides.
Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     const std::optional<Fidelity>& estimate, std::span<const std::string> files,
                     const Checksums& checksums);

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

/// Of a manifest, or of the one in a folder. Null if `path` is neither. Throws an Error if it is
/// damaged.
std::optional<Manifest> read_manifest(const Path& path);

/// What a bundle says about itself to people. `instructions` are the vendor's part.
std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions);

}  // namespace edgewise
