#pragma once

#include "base/diagnostic.h"
#include "data/file_types.h"

namespace edgewise {

/// The path itself if it is a .npz file, or the first one in that folder.
std::optional<Path> first_npz(const Path& path);

/// In order of name, at any depth, without hidden ones.
std::vector<Path> files_below(const Path& top);

/// The images below `folder` in order of name, or if it has none, the arrays, or else the raw
/// files. Follows links and passes over hidden files. Throws if there are none.
std::vector<Path> sample_files(const Path& folder, Reporter& reporter);

}  // namespace edgewise
