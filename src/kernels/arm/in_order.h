#pragma once

#include "kernels/kernel_set.h"

namespace edgewise::kernels {
namespace {

/// Sums a tile of four rows by four vectors of byte products, whose runs are whole vectors, for a
/// Cortex-A55. That issues in order, and a load of 128 bits would hold up its products for two
/// cycles. One of 64 bits, or an insertion, goes beside a product. So each vector is fetched in
/// three steps, well ahead. A compiler would not keep to that order.
///
///   v0-v3, x10-x13   a ring of weights, and their upper halves on the way
///   v4-v7            each row's words
///   v8-v11, x14-x17  the next ones, and their upper halves
///   v16-v31          the sums
[[gnu::noinline]] void sum_tile_in_order(const Filters& f, const std::byte* const* rows,
                                         void* result) {
  static_assert(Filters::slack >= 48);
  const std::byte* weights = f.weights;
  const int64_t* run = f.run_offsets;
  int64_t at = 0;
  int64_t stop = 0;
  int64_t after = 0;
  int64_t next = 0;
  asm volatile(
      R"(
.arch armv8.2-a+dotprod
.macro turn lane, now, soon, far, a, b, c, d, beside:vararg
  ins   v\soon\().d[1], x1\soon
  sdot  v\a\().4s, v\now\().16b, v4.4b[\lane]
  ldr   x1\far, [%[weights], 64 * \lane + 16 * \now + 56]
  sdot  v\b\().4s, v\now\().16b, v5.4b[\lane]
  ldr   d\far, [%[weights], 64 * \lane + 16 * \now + 48]
  sdot  v\c\().4s, v\now\().16b, v6.4b[\lane]
  \beside
  sdot  v\d\().4s, v\now\().16b, v7.4b[\lane]
.endm
.macro four_turns lane, first, second, third, fourth
  turn  \lane, 0, 1, 3, 16, 20, 24, 28, \first
  turn  \lane, 1, 2, 0, 17, 21, 25, 29, \second
  turn  \lane, 2, 3, 1, 18, 22, 26, 30, \third
  turn  \lane, 3, 0, 2, 19, 23, 27, 31, \fourth
.endm
.macro flip_signs
  eor   v4.16b, v8.16b, v12.16b
  eor   v5.16b, v9.16b, v12.16b
  eor   v6.16b, v10.16b, v12.16b
  eor   v7.16b, v11.16b, v12.16b
.endm
  movi  v12.16b, 128
  ldr   %[at], [%[run]]
  ldr   q8, [%[row0], %[at]]
  ldr   q9, [%[row1], %[at]]
  ldr   q10, [%[row2], %[at]]
  ldr   q11, [%[row3], %[at]]
  ld1   { v16.4s, v17.4s, v18.4s, v19.4s }, [%[initial]]
  ld1   { v20.4s, v21.4s, v22.4s, v23.4s }, [%[initial]]
  ld1   { v24.4s, v25.4s, v26.4s, v27.4s }, [%[initial]]
  ld1   { v28.4s, v29.4s, v30.4s, v31.4s }, [%[initial]]
  flip_signs
  ld1   { v0.4s, v1.4s, v2.4s }, [%[weights]]
  ldr   x11, [%[weights], 24]
  ldr   x12, [%[weights], 40]
1:
  ldr   %[at], [%[run]]
  add   %[stop], %[at], %[run_bytes]
  cmp   %[run], %[last_run]
  add   %[next], %[run], 8
  csel  %[next], %[next], %[run], ne
  ldr   %[after], [%[next]]
2:
  add   %[at], %[at], 16
  cmp   %[at], %[stop]
  csel  %[next], %[at], %[after], ne
  four_turns 0, "ldr d8, [%[row0], %[next]]", "ldr d9, [%[row1], %[next]]", "ldr d10, [%[row2], %[next]]", "ldr d11, [%[row3], %[next]]"
  four_turns 1, "add %[next], %[next], 8", "ldr x14, [%[row0], %[next]]", "ldr x15, [%[row1], %[next]]", "ldr x16, [%[row2], %[next]]"
  four_turns 2, "ldr x17, [%[row3], %[next]]", "ins v8.d[1], x14", "ins v9.d[1], x15", "ins v10.d[1], x16"
  four_turns 3, "ins v11.d[1], x17", , , "add %[weights], %[weights], 256"
  flip_signs
  b.ne  2b
  cmp   %[run], %[last_run]
  add   %[run], %[run], 8
  b.ne  1b
  st1   { v16.4s, v17.4s, v18.4s, v19.4s }, [%[result]], 64
  st1   { v20.4s, v21.4s, v22.4s, v23.4s }, [%[result]], 64
  st1   { v24.4s, v25.4s, v26.4s, v27.4s }, [%[result]], 64
  st1   { v28.4s, v29.4s, v30.4s, v31.4s }, [%[result]]
.purgem turn
.purgem four_turns
.purgem flip_signs
)"
      : [weights] "+&r"(weights), [run] "+&r"(run), [result] "+&r"(result), [at] "=&r"(at),
        [stop] "=&r"(stop), [after] "=&r"(after), [next] "=&r"(next)
      : [row0] "r"(rows[0]), [row1] "r"(rows[1]), [row2] "r"(rows[2]), [row3] "r"(rows[3]),
        [initial] "r"(f.initial), [run_bytes] "r"(f.words_per_run * word_size),
        [last_run] "r"(f.run_offsets + f.runs - 1)
      : "cc", "memory", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "v0", "v1", "v2",
        "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v16", "v17", "v18", "v19",
        "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
}

}  // namespace
}  // namespace edgewise::kernels
