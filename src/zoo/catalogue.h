#pragma once

#include <optional>

#include "base/document.h"
#include "base/files.h"

namespace edgewise {

/// `{"networks": [...]}`: every resolved config of the zoo at `root`, in order of name.
///
/// A `cache` is used if it matches the zoo's files, and written if not. With no `root` it names the
/// zoo itself, and is trusted if that is gone. One of the two must be given.
Document load_catalogue(const std::optional<Path>& root, const std::optional<Path>& cache,
                        Reporter& reporter);

}  // namespace edgewise
