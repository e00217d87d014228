#include "kernels/arm/neon.h"

namespace edgewise::kernels {

constinit const KernelSet neon_kernels = simd::instantiate<Neon>("neon");

}  // namespace edgewise::kernels
