#pragma once

#include <cstddef>

#include "drivers/library.h"

namespace edgewise::rockchip::abi {

// What we use of librknnrt 1.3 to 2.3.

using Context = uintptr_t;

enum Status : int {
  timed_out = -2,
  unavailable = -3,
  no_memory = -4,
  invalid_model = -6,
  driver_differs = -10,
  other_platform = -13
};
enum Query : int {
  counts = 0,
  input = 1,
  output = 2,
  versions = 5,
  native_input = 8,
  native_output = 9
};
enum Format : int { nchw, nhwc, nc1hwc2, undefined };
enum Type : int { float32, float16, int8, uint8, int16, uint16, int32, uint32, int64, boolean };
enum Quantization : int { none, power_of_two, affine };

struct Counts {
  uint32_t inputs;
  uint32_t outputs;
};

struct Versions {
  std::array<char, 256> library;
  std::array<char, 256> driver;
};

struct Attribute {
  uint32_t index;
  uint32_t rank;
  std::array<uint32_t, 16> dims;
  std::array<char, 256> name;
  uint32_t elements;
  uint32_t size;
  Format format;
  Type type;
  Quantization quantization;
  int8_t fraction_bits;
  int32_t zero_point;
  float scale;
  uint32_t width_stride;
  uint32_t size_with_stride;
  uint8_t passes_through;
  uint32_t height_stride;
};
static_assert(sizeof(Attribute) == 376 && offsetof(Attribute, format) == 336 &&
              offsetof(Attribute, zero_point) == 352 && offsetof(Attribute, passes_through) == 368);

struct Memory {
  void* address;
  uint64_t physical_address;
  int32_t descriptor;
  int32_t offset;
  uint32_t size;
  uint32_t flags;
  void* own;
};
static_assert(sizeof(void*) != 8 || (sizeof(Memory) == 40 && offsetof(Memory, size) == 24));

inline constexpr Symbol<int(Context*, void*, uint32_t, uint32_t, void*)> init{"rknn_init"};
inline constexpr Symbol<int(Context*, Context*)> dup_context{"rknn_dup_context"};
inline constexpr Symbol<int(Context)> destroy{"rknn_destroy"};
inline constexpr Symbol<int(Context, Query, void*, uint32_t)> query{"rknn_query"};
inline constexpr Symbol<Memory*(Context, uint32_t)> create_mem{"rknn_create_mem"};
inline constexpr Symbol<int(Context, Memory*)> destroy_mem{"rknn_destroy_mem"};
inline constexpr Symbol<int(Context, Memory*, Attribute*)> set_io_mem{"rknn_set_io_mem"};
inline constexpr Symbol<int(Context, int)> set_core_mask{"rknn_set_core_mask"};
inline constexpr Symbol<int(Context, void*)> run{"rknn_run"};

}  // namespace edgewise::rockchip::abi
