#pragma once

#include "report/tables.h"
#include "targets/verdict.h"

namespace edgewise {

/// "host > 6x npu", or their number if they are many.
std::string order_of(std::span<const Segment> segments);

/// One row for each target.
Table compare(std::span<const Verdict> verdicts);

Table describe(std::span<const Transfer> transfers);
/// With `all` off, only the nodes that the network loses to the host.
Table describe(std::span<const NodePlace> places, bool all);

Table describe(std::span<const Chip> chips);
Table describe(std::span<const Limit> limits);

}  // namespace edgewise
