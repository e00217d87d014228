#include "base/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <thread>

namespace edgewise {
namespace {

/// 0 if the system does not tell.
uint64_t core_property(const std::string& folder, int core, const char* name) {
  uint64_t value = 0;
  std::ifstream file(folder + "/cpu" + std::to_string(core) + "/" + name);
  file.unsetf(std::ios::basefield);
  file >> value;
  return value;
}

std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    return cores;
  }
#endif
  cores.resize(std::max(1U, std::thread::hardware_concurrency()));
  std::iota(cores.begin(), cores.end(), 0);
  return cores;
}

}  // namespace

std::vector<int> fast_cores() { return fast_cores_among(allowed_cores()); }

std::vector<int> fast_cores_among(std::vector<int> cores, const std::string& folder) {
  const auto capacity = [&](int core) { return core_property(folder, core, "cpu_capacity"); };
  uint64_t best = 0;
  for (const int core : cores) best = std::max(best, capacity(core));
  if (best > 0) std::erase_if(cores, [&](int core) { return 2 * capacity(core) < best; });
  return cores;
}

bool issue_in_order(std::span<const int> cores, const std::string& folder) {
  constexpr uint64_t maker_and_part = 0xff00fff0;
  constexpr uint64_t cortex_a55 = 0x4100d050;
  return std::ranges::all_of(cores, [&](int core) {
    return (core_property(folder, core, "regs/identification/midr_el1") & maker_and_part) ==
           cortex_a55;
  });
}

}  // namespace edgewise
