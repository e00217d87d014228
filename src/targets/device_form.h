#pragma once

#include "device/device_io.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Of an input with preprocessing: the pixels, as float32 in the same shape, that give `tensor`.
Tensor pixels_behind(const Tensor& tensor, const Port& port);
/// The way back, to float32.
Tensor preprocessed(const Tensor& pixels, const Port& port);

/// What an application gives a chip that takes `input` as an image, for one item of the model's
/// input `port`. Where the tensor's shape is not that of its bytes, as for NV12, they have one
/// axis.
Tensor frame_for(const Tensor& item, const Port& port, const DeviceTensor& input);
/// The model's input after that conversion, which may lose some colour, and back.
Tensor as_the_chip_sees(const Tensor& tensor, const Port& port, const DeviceTensor& input);

/// For an input that is no image.
Tensor to_device(const Tensor& in_file, const DeviceTensor& input);
/// An output as the segment's file gives it, in that shape. Throws Invalid.
Tensor from_device(const Tensor& given, const DeviceTensor& output, const Shape& in_file);

}  // namespace edgewise
