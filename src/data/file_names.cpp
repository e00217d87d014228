#include "data/file_names.h"

#include <algorithm>
#include <set>

#include "base/diagnostic.h"

namespace edgewise {

std::vector<std::string> distinct_stems(std::span<const Path> files) {
  std::vector<std::string> stems;
  std::set<std::string> taken;
  for (const Path& file : files) {
    std::string stem = file.stem().string();
    while (!taken.insert(stem).second) stem += cat("-", stems.size());
    stems.push_back(stem);
  }
  return stems;
}

std::string file_name_from(std::string_view name) {
  std::string safe(name.substr(0, 120));
  std::replace_if(
      safe.begin(), safe.end(),
      [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return safe;
}

}  // namespace edgewise
