#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/file_bytes.h"

namespace edgewise {

struct ZipMember {
  std::string name;
  std::vector<std::string_view> pieces;
};

/// Uncompressed and with no dates or owners, so that the same members give the same bytes.
void write_zip(const std::vector<ZipMember>& members, Sink sink);

/// Checks every member, and holds no large one in memory. Throws Invalid if the file is cut off or
/// a member fails its checksum, or if the members are more than `most_growth` times as large as the
/// file.
std::map<std::string, FileBytes> open_zip(const FileBytes& file, int64_t most_growth = 1);

/// The same for an uncompressed tar file.
std::map<std::string, FileBytes> open_tar(const FileBytes& file);

/// The most by which deflate can shrink a file.
inline constexpr int64_t deflate_growth = 1032;

}  // namespace edgewise
