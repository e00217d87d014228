#pragma once

#include "base/files.h"
#include "targets/chip.h"
#include "targets/pieces.h"

// What a bundle says about itself, to programs and to people. See docs/bundles.md.

namespace edgewise {

inline constexpr std::string_view manifest_name = "manifest.json";

/// `files` are all that the bundle has besides.
Document manifest_of(const Target& target, const Description& description, const Chain& chain,
                     std::span<const std::string> files);

/// What the manifest of an earlier bundle in `folder` lists. Empty if there is none.
std::vector<Path> files_of_bundle(const Path& folder);

std::string readme_of(const Target& target, const Chain& chain, std::string_view instructions);

}  // namespace edgewise
