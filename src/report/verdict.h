#pragma once

#include "report/report.h"
#include "targets/verdict.h"

namespace edgewise {

/// One row for each target.
Table compare(std::span<const Verdict> verdicts);

Table describe(std::span<const Transfer> transfers);
/// With `all` off, only the nodes that the network loses to the host.
Table describe(std::span<const NodePlace> places, bool all);

Table describe(std::span<const Chip> chips);
Table describe(std::span<const Limit> limits);

}  // namespace edgewise
