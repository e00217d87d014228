#pragma once

#include <array>
#include <optional>

#include "base/files.h"

// Tells our outputs from the user's files. The stamp is an extended attribute, because a list in
// the folder would be taken for a sample by vendors' tools, and could disagree with the files.

namespace edgewise {

/// What a folder of outputs holds.
enum class Product { file, conversion, bundle, results, inputs };
constexpr auto names(Product) {
  return std::array{"file", "conversion", "bundle", "results", "inputs"};
}

struct Stamp {
  Product product = Product::file;
  Path name;  ///< From the output folder.
  bool is_edited = false;
};

/// False if the file system keeps no stamps. A file must be complete.
bool put_stamp(const Path& path, Product product, const Path& name);

/// Null for a file or folder that has none, or that has been renamed since.
std::optional<Stamp> stamp_on(const Path& path);

/// Whether its content shows that it is an archive, a compiled model or a report.
bool is_signed(const Path& path);

}  // namespace edgewise
