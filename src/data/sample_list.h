#pragma once

#include "base/files.h"

namespace edgewise {

/// A text file with a sample on each line: a path for each of `inputs`, from the list's folder or
/// else the current one. Gives each input's paths. Throws an Error with the line.
/// A data set's YAML gives its `train` split, or else its `val`.
std::vector<std::vector<Path>> read_sample_list(const Path& path, size_t inputs);

}  // namespace edgewise
