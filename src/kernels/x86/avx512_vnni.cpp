#include "kernels/x86/avx512_vnni.h"

namespace edgewise::kernels {

constinit const KernelSet avx512_vnni_kernels =
    simd::extend<Avx512Vnni, avx512_kernels>("avx512-vnni");

}  // namespace edgewise::kernels
