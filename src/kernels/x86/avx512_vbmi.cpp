#include "kernels/x86/avx512_vnni.h"

namespace edgewise::kernels {
namespace {

/// Every CPU with AVX-512 VNNI but Cascade Lake and Cooper Lake.
struct Avx512Vbmi : Avx512Vnni {
  struct Table : Avx512::Table {
    using Avx512::Table::Table;

    Bytes lookup(Bytes x) const {
      const auto index = __m512i(x);
      return Bytes(_mm512_mask_blend_epi8(
          _mm512_movepi8_mask(index), _mm512_permutex2var_epi8(quarters[0], index, quarters[1]),
          _mm512_permutex2var_epi8(quarters[2], index, quarters[3])));
    }
  };
};

}  // namespace

constinit const KernelSet avx512_vbmi_kernels =
    simd::extend<Avx512Vbmi, avx512_kernels>("avx512-vnni-vbmi");

}  // namespace edgewise::kernels
