#include "kernels/dispatch.h"

#include <cstdlib>

#include "base/cores.h"
#include "base/diagnostic.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace edgewise::kernels {
namespace {

#ifdef __x86_64__
// Not every compiler's __builtin_cpu_supports knows it.
bool has_avx_vnni() {
  static const bool has = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 &&
           (features & bit_AVXVNNI) != 0;
  }();
  return has;
}
#elif defined(__aarch64__) && defined(__linux__)
bool has_dotprod() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
// HWCAP2_I8MM, which older headers lack.
bool has_i8mm() { return (getauxval(AT_HWCAP2) >> 13 & 1) != 0; }
#elif defined(__aarch64__)
bool has_dotprod() { return false; }
bool has_i8mm() { return false; }
#endif

}  // namespace

std::vector<const KernelSet*> supported_kernels() {
  std::vector<const KernelSet*> sets;
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 =
      avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  const bool vnni = avx512 && __builtin_cpu_supports("avx512vnni");
  if (vnni && __builtin_cpu_supports("avx512vbmi")) sets.push_back(&avx512_vbmi_kernels);
  if (vnni) sets.push_back(&avx512_vnni_kernels);
  if (avx2 && has_avx_vnni()) sets.push_back(&avx_vnni_kernels);
  if (avx512) sets.push_back(&avx512_kernels);
  if (avx2) sets.push_back(&avx2_kernels);
#elif defined(__aarch64__)
  if (has_dotprod()) {
    static const bool in_order = issue_in_order(fast_cores());
    sets = {&neon_dotprod_kernels, &neon_in_order_kernels};
    if (in_order) std::swap(sets[0], sets[1]);
    if (has_i8mm()) sets.insert(sets.begin(), &neon_i8mm_kernels);
  }
  sets.push_back(&neon_kernels);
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
  throw Error("usage"_code, cat("EDGEWISE_ISA is `", forced, "`, which this CPU cannot run"),
              cat("unset it, or choose one of: ", join(choices)));
}

}  // namespace edgewise::kernels
