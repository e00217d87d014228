#include "targets/chip.h"

namespace edgewise {
namespace {

/// Users write `rdk-x5`, `RDK_X5` and `rdkx5`.
std::string without_style(std::string_view name) {
  std::string plain = lowercase(name);
  std::erase_if(plain, [](char c) { return c == '-' || c == '_' || c == ' '; });
  return plain;
}

}  // namespace

Target target_among(std::span<const Chip> chips, std::string_view name) {
  const std::string wanted = without_style(name);
  std::vector<std::string_view> known{Target{}.name()};
  if (wanted == known[0]) return {};
  for (const Chip& chip : chips) {
    if (wanted == without_style(chip.name)) return {&chip, chip.archs.front()};
    known.push_back(chip.name);
  }
  for (const Chip& chip : chips) {
    for (const std::string_view arch : chip.archs) {
      if (wanted == without_style(arch)) return {&chip, arch};
    }
  }
  reject("`", name, "` is not a target; the targets are ", join(known));
}

}  // namespace edgewise
