#include "kernels/dispatch.h"

#include <cstdlib>

#include "base/diagnostic.h"

namespace edgewise::kernels {

std::vector<const KernelSet*> supported_kernels() {
  std::vector<const KernelSet*> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back(&avx512_vnni_kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(&avx2_kernels);
  }
#endif
  sets.push_back(&portable_kernels);
  return sets;
}

const KernelSet& selected_kernels() {
  const char* variable = std::getenv("EDGEWISE_ISA");
  const std::string_view forced = variable != nullptr ? variable : "";
  std::vector<std::string_view> choices;
  for (const KernelSet* set : supported_kernels()) {
    if (forced.empty() || forced == set->name) return *set;
    choices.emplace_back(set->name);
  }
  throw Error(code::usage, cat("EDGEWISE_ISA is `", forced, "`, which this CPU cannot run"),
              cat("unset it, or choose one of: ", join(choices)));
}

}  // namespace edgewise::kernels
