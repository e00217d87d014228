#pragma once

#include "base/files.h"

namespace edgewise::fuzz {

/// Takes the file at `path` as far as a command would. It may throw only an Error. The models and
/// images that go with it are in `helpers`, which seeds.py writes.
using Reader = void (*)(const Path& path, const Path& helpers);

/// Throws Invalid for an unknown name.
Reader reader_named(std::string_view name);

}  // namespace edgewise::fuzz
