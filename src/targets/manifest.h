#pragma once

#include "targets/earlier_bundle.h"
#include "targets/pieces.h"

// What a bundle says about itself, to programs. See docs/bundles.md.

namespace edgewise {

inline constexpr std::string_view bundle_format = "edgewise-bundle";
inline constexpr std::string_view manifest_name = "manifest.json";
inline constexpr std::string_view decoder_name = "decoder.ewm";

/// `files` are all that the bundle has besides.
Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     std::span<const std::string> files, const Checksums& checksums);

/// What a manifest says about the model's results.
struct ManifestResults {
  Description description;  ///< Its inputs, outputs, decoder and class names.
  std::vector<std::string> heads;
  std::vector<Shape> head_shapes;
  std::vector<DeviceTensor> device_outputs;
};

/// Of a manifest, or of the one in a folder. Null if `path` is neither. Throws an Error if it is
/// damaged.
std::optional<ManifestResults> read_manifest(const Path& path);

/// What a bundle says about itself to people. `instructions` are the vendor's part.
std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions);

}  // namespace edgewise
