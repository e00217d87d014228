#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace edgewise {

struct ZipMember {
  std::string name;
  std::string_view bytes;
};

/// Uncompressed and with no dates or owners, so that the same members give the same bytes.
std::string write_zip(const std::vector<ZipMember>& members);

/// Throws Invalid if the file is cut off or a member fails its checksum.
std::map<std::string, std::string> read_zip(std::string_view bytes);

}  // namespace edgewise
