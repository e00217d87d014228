#pragma once

#include "tensors.h"

/* Runs one NPU segment once. The buffers are as its `device_io` lists and describes them. */
typedef void (*RunOnNpu)(const cJSON* segment, const Bytes* inputs, const Bytes* outputs);

/* Stands in for a chip, with a model that `edgewise compile npu_N.onnx -o npu_N.onnx.ewm` made. */
void run_on_simulated_npu(const cJSON* segment, const Bytes* inputs, const Bytes* outputs);
