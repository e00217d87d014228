#include "base/ceilings.h"

#include <algorithm>

#include "base/document.h"
#include "base/supervisor.h"

namespace edgewise {

void Ceilings::set(std::string_view assignment) {
  const size_t mark = std::min(assignment.find('='), assignment.size());
  std::string name = lowercase(trim(assignment.substr(0, mark)));
  std::replace(name.begin(), name.end(), '_', '-');
  const std::optional<Ceiling> ceiling = enum_named<Ceiling>(name);
  require(ceiling && mark < assignment.size(), "--limit takes NAME=VALUE, not `", assignment,
          "`; the names are ", join(names(Ceiling{})));

  std::string number = lowercase(trim(assignment.substr(mark + 1)));
  const size_t unit = number.empty() ? std::string::npos : std::string("kmg").find(number.back());
  const int shift = unit == std::string::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (shift > 0) number.pop_back();
  // A deeper document would not fit into JSON, and the stack has its end too.
  const int64_t most = ceiling == Ceiling::nesting ? max_document_depth - 4 : int64_t{1} << 50;
  const int64_t value = parse_integer(number).value_or(0);
  require(value > 0 && value <= most >> shift, "the limit `", name,
          "` takes a whole number from 1 to ", most, ", not `", assignment.substr(mark + 1), "`");
  values_[static_cast<size_t>(*ceiling)] = value << shift;
}

int64_t ceiling_of(Ceiling ceiling) {
  const Supervisor* supervisor = Supervisor::current();
  return supervisor != nullptr ? supervisor->ceilings[ceiling] : Ceilings()[ceiling];
}

std::string how_to_raise(Ceiling ceiling) {
  return cat("if you trust the file, allow more with --limit ", ceiling, "=N");
}

}  // namespace edgewise
