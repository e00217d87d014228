#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace edgewise {

struct ZipMember {
  std::string name;
  std::vector<std::string_view> pieces;
};

/// Uncompressed and with no dates or owners, so that the same members give the same bytes.
void write_zip(const std::vector<ZipMember>& members, Sink sink);

/// Throws Invalid if the file is cut off or a member fails its checksum, or if the members are more
/// than `most_growth` times as large as the file.
std::map<std::string, std::string> read_zip(std::string_view bytes, int64_t most_growth = 1);

}  // namespace edgewise
