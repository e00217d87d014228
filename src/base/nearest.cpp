#include "base/nearest.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "base/text.h"

namespace edgewise {
namespace {

/// TFLite names run to thousands of characters, and a distance takes quadratic time.
constexpr size_t most_compared = 200;

std::string folded(std::string_view name) {
  std::string text = lowercase(name);
  std::erase_if(text,
                [](char c) { return std::string_view("-_./: ").find(c) != std::string::npos; });
  return text;
}

/// Insertions, deletions, replacements and swaps of neighbours.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto shared = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  const size_t longest = std::max(a.size(), b.size()) - shared;
  a = a.substr(shared, most_compared);
  b = b.substr(shared, most_compared);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> above = row;
  std::vector<size_t> two_above = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back() + longest - std::max(a.size(), b.size());
}

enum class Kinship { same, holds_wanted, slip, part_of_wanted, similar, far };

Kinship kinship(std::string_view wanted, std::string_view name, size_t distance) {
  constexpr size_t least_telling = 3;
  if (name == wanted) return Kinship::same;
  if (!wanted.empty() && name.find(wanted) != std::string::npos) return Kinship::holds_wanted;
  if (distance == 1 && wanted.size() > 1) return Kinship::slip;
  if (name.size() >= least_telling && 3 * name.size() >= wanted.size() &&
      wanted.find(name) != std::string::npos) {
    return Kinship::part_of_wanted;
  }
  return 3 * distance <= wanted.size() ? Kinship::similar : Kinship::far;
}

}  // namespace

std::vector<std::string> nearest_names(std::string_view wanted, std::span<const std::string> known,
                                       size_t count) {
  const std::string plain_wanted = folded(wanted);
  std::set<std::tuple<Kinship, size_t, std::string_view>> ranked;
  for (const std::string& name : known) {
    if (name.empty()) continue;
    const std::string plain = folded(name);
    const size_t distance = edit_distance(plain_wanted, plain);
    ranked.emplace(kinship(plain_wanted, plain, distance), distance, name);
  }
  std::vector<std::string> nearest;
  for (const auto& [kind, distance, name] : ranked) {
    const bool outdone = kind == Kinship::far && std::get<Kinship>(*ranked.begin()) != kind;
    if (nearest.size() == count || outdone) break;
    nearest.emplace_back(name);
  }
  return nearest;
}

}  // namespace edgewise
