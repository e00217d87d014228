#pragma once

#include "drivers/device_io.h"
#include "kernels/pixel/frame_reader.h"
#include "tensor/native.h"

namespace edgewise {

/// How the frames lie that a chip takes for that input, without padding. Throws Invalid.
Camera camera_of(const DeviceTensor& input);

/// Brings images into a chip's memory as bytes, in its own format.
class ImageFeed {
 public:
  /// `port` is the model's input, which says how to resize. `planes` are the chip's for `input`.
  ImageFeed(const Port& port, const DeviceTensor& input, std::vector<NativeTensor> planes);

  void resize_and_write(const Frame& frame);
  /// For an image in RGB, in the model's size.
  void write(const Frame& frame);

 private:
  static Frame frame_of(const Tensor& pixels);
  void store(const std::byte* bytes) const;

  Camera camera_;
  bool is_signed_;
  bool is_direct_;            ///< The resized pixels are already in the chip's format and size.
  bool is_in_place_ = false;  ///< And they are resized right into its memory.
  std::vector<NativeTensor> planes_;
  FrameReader resizer_;
  std::optional<FrameReader> stretcher_;  ///< For a chip that resizes its input once more.
  std::string yuv_;                       ///< Where they are resized to, for a chip that takes YUV.
  std::vector<std::byte> bytes_;
};

}  // namespace edgewise
