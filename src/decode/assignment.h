#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace edgewise {

/// For each row of `costs`, its column or -1, such that the pairs' costs less `limit` add up to the
/// least. So no pair costs more than that.
std::vector<int64_t> assign(std::span<const double> costs, int64_t rows, int64_t columns,
                            double limit);

}  // namespace edgewise
