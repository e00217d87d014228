#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace edgewise {

using Path = std::filesystem::path;

// Each is false where the system cannot tell.
bool is_there(const Path& path);
bool is_file(const Path& path);
bool is_folder(const Path& path);
bool is_same_file(const Path& a, const Path& b);
/// Throws an Error.
void require_existing(const Path& path);

/// The file's bytes. Throws an Error if it is missing, unreadable, a folder or empty.
std::string read_file(const Path& path);

/// Whether a path that a file gives, relative to its own folder, leads to a place in that folder.
bool stays_inside(const Path& relative);

/// Takes a file's bytes piece by piece.
using Sink = FunctionRef<void(std::string_view)>;

}  // namespace edgewise
