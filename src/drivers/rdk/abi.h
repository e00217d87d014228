#pragma once

#include <cstddef>

#include "drivers/library.h"

// What we use of libdnn. The S100's has other structures under the same names.

namespace edgewise::rdk::abi {

using Handle = void*;

inline constexpr int32_t invalidate = 1;
inline constexpr int32_t clean = 2;

template <size_t Most>
struct Dims {
  std::array<int32_t, Most> sizes;
  int32_t rank;
};

template <class Zero>
struct Scales {
  int32_t count;
  float* values;
  int32_t zero_count;
  Zero* zeros;
};

inline constexpr Symbol<const char*()> version{"hbDNNGetVersion"};
inline constexpr Symbol<const char*(int32_t)> error_text{"hbDNNGetErrorDesc"};
inline constexpr Symbol<int32_t(Handle*, const char**, int32_t)> load{"hbDNNInitializeFromFiles"};
inline constexpr Symbol<int32_t(Handle)> release{"hbDNNRelease"};
inline constexpr Symbol<int32_t(const char***, int32_t*, Handle)> models{"hbDNNGetModelNameList"};
inline constexpr Symbol<int32_t(Handle*, Handle, const char*)> model{"hbDNNGetModelHandle"};

/// The functions for the inputs, or for the outputs.
struct Side {
  Symbol<int32_t(int32_t*, Handle)> count;
  Symbol<int32_t(const char**, Handle, int32_t)> name;
  Symbol<int32_t(void*, Handle, int32_t)> properties;
};
inline constexpr Side inputs{
    {"hbDNNGetInputCount"}, {"hbDNNGetInputName"}, {"hbDNNGetInputTensorProperties"}};
inline constexpr Side outputs{
    {"hbDNNGetOutputCount"}, {"hbDNNGetOutputName"}, {"hbDNNGetOutputTensorProperties"}};

/// Of the X3 and the X5, from 1.18 to 1.24.
namespace dnn {

enum Status : int32_t {
  invalid_model = -6000002,
  no_memory = -6000007,
  timed_out = -6000008,
  incompatible_model = -6000014
};
enum Layout : int32_t { nhwc = 0, nchw = 2 };
enum Type : int32_t { gray, nv12, nv12_apart, yuv444, rgb, bgr, first_number };
enum Quantization : int32_t { none, shift, scale };

struct Memory {
  uint64_t physical_address;
  void* address;
  uint32_t size;
};

struct Properties {
  Dims<8> valid;
  Dims<8> aligned;
  Layout layout;
  Type type;
  int32_t shift_count;
  uint8_t* shifts;
  Scales<int8_t> scales;
  Quantization quantization;
  int32_t axis;
  int32_t bytes;
  std::array<int32_t, 8> strides;
};

struct Tensor {
  std::array<Memory, 4> memories;
  Properties properties;
};

/// All zeros mean any core.
struct Control {
  std::array<int32_t, 4> cores_and_priority;
  int64_t id;
  std::array<int32_t, 2> reserved;
};
static_assert(sizeof(void*) != 8 ||
              (sizeof(Tensor) == 272 && sizeof(Control) == 32 &&
               offsetof(Properties, scales) == 96 && offsetof(Properties, bytes) == 136));

inline constexpr Symbol<int32_t(Memory*, uint32_t)> allocate{"hbSysAllocCachedMem"};
inline constexpr Symbol<int32_t(Memory*, int32_t)> flush{"hbSysFlushMem"};
inline constexpr Symbol<int32_t(Memory*)> free{"hbSysFreeMem"};
inline constexpr Symbol<int32_t(Handle*, Tensor**, const Tensor*, Handle, Control*)> infer{
    "hbDNNInfer"};
inline constexpr Symbol<int32_t(Handle, int32_t)> wait{"hbDNNWaitTaskDone"};
inline constexpr Symbol<int32_t(Handle)> release_task{"hbDNNReleaseTask"};

}  // namespace dnn

/// Of the S100, in its layout with ten axes.
namespace ucp {

inline constexpr int32_t scale = 1;
inline constexpr uint64_t any_core = 128;

struct Memory {
  uint64_t physical_address;
  void* address;
  uint64_t size;
};

struct Properties {
  Dims<10> valid;
  int32_t type;
  Scales<int32_t> scales;
  int32_t quantization;
  int32_t axis;
  int64_t bytes;
  std::array<int64_t, 10> strides;
};

struct Tensor {
  std::array<Memory, 1> memories;
  Properties properties;
};

struct Schedule {
  int32_t priority;
  int64_t id;
  uint64_t back_end;
  uint32_t device;
};
static_assert(sizeof(void*) != 8 ||
              (sizeof(Tensor) == 200 && sizeof(Schedule) == 32 &&
               offsetof(Properties, scales) == 48 && offsetof(Properties, strides) == 96));

inline constexpr Symbol<int32_t(Memory*, uint64_t, int32_t)> allocate{"hbUCPMallocCached"};
inline constexpr Symbol<int32_t(Memory*, int32_t)> flush{"hbUCPMemFlush"};
inline constexpr Symbol<int32_t(Memory*)> free{"hbUCPFree"};
inline constexpr Symbol<int32_t(Handle*, Tensor*, const Tensor*, Handle)> infer{"hbDNNInferV2"};
inline constexpr Symbol<int32_t(Handle, Schedule*)> submit{"hbUCPSubmitTask"};
inline constexpr Symbol<int32_t(Handle, int32_t)> wait{"hbUCPWaitTaskDone"};
inline constexpr Symbol<int32_t(Handle)> release_task{"hbUCPReleaseTask"};

}  // namespace ucp
}  // namespace edgewise::rdk::abi
