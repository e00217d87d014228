#pragma once

#include <optional>

#include "base/files.h"
#include "targets/toolchain.h"

namespace edgewise {

/// Where a toolchain is installed.
struct Environment {
  Path python;
  Path programs;  ///< The folder of its programs.
  std::optional<std::string> version;
};

/// Where `install` puts it: under $EDGEWISE_TOOLCHAINS, or else in the user's cache.
Path own_folder(const Toolchain& toolchain);

/// Null unless the Python environment in that folder has it.
std::optional<Environment> environment_in(const Toolchain& toolchain, const Path& folder);

/// In its own folder, or else as the user has it on the PATH or in `python3`.
std::optional<Environment> find_environment(const Toolchain& toolchain);

/// The command that installs it, for a message's remedy.
std::string how_to_install(const Toolchain& toolchain);

}  // namespace edgewise
