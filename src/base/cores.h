#pragma once

#include <span>
#include <string>
#include <vector>

namespace edgewise {

/// Where Linux describes the processors.
inline constexpr const char* cpu_folder = "/sys/devices/system/cpu";

/// The processors that this process may use, less those with under half the capacity of the best.
/// Threads meet after each layer, so a little core holds up the big ones by more than it adds.
std::vector<int> fast_cores();
std::vector<int> fast_cores_among(std::vector<int> cores, const std::string& folder = cpu_folder);

/// Whether all are Cortex-A55.
bool issue_in_order(std::span<const int> cores, const std::string& folder = cpu_folder);

}  // namespace edgewise
