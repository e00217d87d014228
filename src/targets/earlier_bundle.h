#pragma once

#include <map>
#include <set>

#include "output/output_files.h"
#include "targets/vendor.h"

namespace edgewise {

/// The CRC-32 of each of a bundle's files.
using Checksums = std::map<std::string, int64_t>;

/// The bundle that a folder holds, by its manifest. There may be none.
class EarlierBundle {
 public:
  /// `chips` are all that it may be for.
  EarlierBundle(Path folder, std::span<const Chip> chips);

  const Path& folder() const { return folder_; }

  bool has(const std::string& name) const { return names_.contains(name); }

  /// Its files that are no longer as they were written.
  std::vector<std::string> edited() const;
  /// Has `files` clear away what a vendor's compiler made of it, but for `spared`.
  void outdate_compiled(OutputFiles& files, const Path& spared = {}) const;

  /// Has `files` clear it away. What a vendor's compiler made of it goes too, unless the bundle
  /// that follows is the same.
  void outdate(OutputFiles& files, const Checksums& following = {}) const;

 private:
  bool is_edited(const std::string& name) const;

  Path folder_;
  std::set<std::string> names_;
  Checksums checksums_;
  std::set<std::string> stems_;  ///< Of the NPU segments.
  const Vendor* vendor_ = nullptr;
};

}  // namespace edgewise
