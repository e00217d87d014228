#pragma once

#include "device/manifest.h"
#include "targets/earlier_bundle.h"
#include "targets/pieces.h"

// What a bundle says about itself, to programs. See docs/bundles.md.

namespace edgewise {

inline constexpr std::string_view script_name = "compile.py";
inline constexpr std::string_view driver_name = "edgewise_driver.py";
inline constexpr std::string_view log_name = "build.log";  ///< Among the compiled files.
/// For an input with preprocessing, bytes in that file are pixels.
inline std::string held_out_name(size_t sample, size_t input) {
  return cat("held_out/", sample, "_", input, ".npy");
}

/// `files` are all that the bundle has besides.
Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     const std::optional<Fidelity>& estimate, std::span<const std::string> files,
                     const Checksums& checksums);

/// Of a manifest, or of the one in a folder. Null if `path` is neither. Throws an Error if it is
/// damaged.
std::optional<Manifest> read_manifest(const Path& path);

/// What a bundle says about itself to people. `instructions` are the vendor's part.
std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions);

}  // namespace edgewise
