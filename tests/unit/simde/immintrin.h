#pragma once
#pragma GCC system_header

// AVX2 as it is, and AVX-512 and VNNI through SIMDe.

#include_next <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <cstdint>

#undef _mm512_madd_epi16  // Its alias takes the wrong arguments.
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32

// What Debian's SIMDe lacks.
namespace simde_gaps {

template <class Element, int Count>
struct Lanes {
  typedef Element type __attribute__((vector_size(Count * sizeof(Element))));
};

template <class From, class To, class Result, class Vector>
[[gnu::always_inline]] inline Result converted(Vector x) {
  constexpr int count = sizeof x / sizeof(From);
  return Result(__builtin_convertvector(typename Lanes<From, count>::type(x),
                                        typename Lanes<To, count>::type));
}

[[gnu::always_inline]] inline simde__m512i rounded(simde__m512 x) {
  __m256 halves[2];
  __builtin_memcpy(halves, &x, sizeof x);
  const __m256i results[]{_mm256_cvtps_epi32(halves[0]), _mm256_cvtps_epi32(halves[1])};
  return __builtin_bit_cast(simde__m512i, results);
}

static void copy_where(uint64_t mask, const void* from, void* to) {
  for (int i = 0; i < 64; ++i) {
    if ((mask >> i & 1) != 0) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
  }
}

[[gnu::always_inline]] inline simde__m512i load_where(uint64_t mask, const void* from) {
  simde__m512i x{};
  copy_where(mask, from, &x);
  return x;
}

[[gnu::always_inline]] inline void store_where(void* to, uint64_t mask, simde__m512i x) {
  copy_where(mask, &x, to);
}

}  // namespace simde_gaps

#define _mm512_cvtepu16_epi32 simde_gaps::converted<uint16_t, int32_t, simde__m512i>
#define _mm512_cvtepu8_epi16 simde_gaps::converted<uint8_t, int16_t, simde__m512i>
#define _mm512_cvtepu8_epi32 simde_gaps::converted<uint8_t, int32_t, simde__m512i>
#define _mm512_cvtps_epi32 simde_gaps::rounded
#define _mm512_mask_storeu_epi8 simde_gaps::store_where
#define _mm512_maskz_loadu_epi8 simde_gaps::load_where
