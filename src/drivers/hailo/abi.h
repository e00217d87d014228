#pragma once

#include <cstddef>

#include "drivers/library.h"

namespace edgewise::hailo::abi {

// What we use of HailoRT's C interface, from 4.17 on.

using Handle = void*;
using Name = std::array<char, 128>;

inline constexpr size_t most_streams = 40;
inline constexpr size_t most_groups = 8;

enum Status : int {
  timed_out = 4,
  invalid_hef = 26,
  no_driver = 64,
  in_use = 73,
  no_device = 74,
  driver_differs = 76,
  hef_damaged = 91,
  hef_too_new = 92,
  other_device = 93
};
enum Type : int { automatic, uint8, uint16, float32 };
enum Order : int { any_order, nhwc, nms = 9, nchw = 11, nms_by_class = 22, nms_by_score = 23 };

struct Format {
  Type type;
  Order order;
  int flags;
};

struct Parameters {
  Name name;
  Format format;
  uint32_t timeout_ms;
  uint32_t queue_size;
  std::array<int, 2> statistics;
};

struct Levels {
  float zero_point;
  float scale;
  float least;
  float most;
};

struct StreamInfo {
  Name name;
  std::array<char, 257> network;
  int direction;
  Format format;
  /// Height, width and features, and then the Levels. From 4.20 on, one more lies between.
  std::array<uint32_t, 8> words;
};
static_assert(sizeof(Parameters) == 156 && sizeof(StreamInfo) == 436 &&
              offsetof(StreamInfo, words) == 404);

inline constexpr Symbol<int(std::array<uint32_t, 3>*)> version{"hailo_get_library_version"};
inline constexpr Symbol<const char*(int)> status_text{"hailo_get_status_message"};
inline constexpr Symbol<int(void*, std::array<char, 32>*, size_t*)> scan{"hailo_scan_devices"};
inline constexpr Symbol<int(void*, Handle*)> create_device{"hailo_create_vdevice"};
inline constexpr Symbol<int(Handle)> release_device{"hailo_release_vdevice"};
inline constexpr Symbol<int(Handle*, const char*)> create_hef{"hailo_create_hef_file"};
inline constexpr Symbol<int(Handle)> release_hef{"hailo_release_hef"};
inline constexpr Symbol<int(Handle, Handle, void*, Handle*, size_t*)> configure{
    "hailo_configure_vdevice"};
inline constexpr Symbol<int(Handle, const char*, const char*, Name*, size_t*)> original_names{
    "hailo_hef_get_original_names_from_vstream_name"};
inline constexpr Symbol<int(Handle, Levels*, size_t*)> output_levels{
    "hailo_get_output_vstream_quant_infos"};
inline constexpr Symbol<int(Handle, const void*, size_t)> write{"hailo_vstream_write_raw_buffer"};
inline constexpr Symbol<int(Handle, void*, size_t)> read{"hailo_vstream_read_raw_buffer"};
inline constexpr Symbol<int(Handle, float)> set_score{"hailo_vstream_set_nms_score_threshold"};
inline constexpr Symbol<int(Handle, float)> set_iou{"hailo_vstream_set_nms_iou_threshold"};

/// The functions for the inputs, or for the outputs.
struct Side {
  Symbol<int(Handle, bool, Type, Parameters*, size_t*)> parameters;
  Symbol<int(Handle, const Parameters*, size_t, Handle*)> create;
  Symbol<int(Handle, StreamInfo*)> info;
  Symbol<int(Handle, size_t*)> frame_size;
  Symbol<int(const Handle*, size_t)> release;
};
inline constexpr Side inputs{{"hailo_make_input_vstream_params"},
                             {"hailo_create_input_vstreams"},
                             {"hailo_get_input_vstream_info"},
                             {"hailo_get_input_vstream_frame_size"},
                             {"hailo_release_input_vstreams"}};
inline constexpr Side outputs{{"hailo_make_output_vstream_params"},
                              {"hailo_create_output_vstreams"},
                              {"hailo_get_output_vstream_info"},
                              {"hailo_get_output_vstream_frame_size"},
                              {"hailo_release_output_vstreams"}};

}  // namespace edgewise::hailo::abi
