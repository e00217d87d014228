#pragma once

#include "drivers/device_io.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Of an input with preprocessing: the pixels, as float32 in the same shape, that give `tensor`.
Tensor pixels_behind(const Tensor& tensor, const Port& port);
/// The way back, to float32.
Tensor preprocessed(const Tensor& pixels, const Port& port);

/// The model's input after its conversion to the chip's format, which may lose some colour, and
/// back.
Tensor as_the_chip_sees(const Tensor& tensor, const Port& port, const DeviceTensor& input);

}  // namespace edgewise
