#include "capi/model.h"

#include "capi/boundary.h"
#include "capi/tensors.h"

using namespace edgewise;
using namespace edgewise::capi;

namespace edgewise::capi {
namespace {

ew_tensor describe_port(const Port& port, DType dtype) {
  ew_tensor tensor = describe(port.name, {dtype, port.shape, {}});
  tensor.varies = static_cast<int32_t>(port.varies);
  if (port.levels) {
    tensor.scale = port.levels->scale();
    tensor.zero_point = port.levels->zero_point;
  }
  return tensor;
}

/// What the interpreter gives for an output that the user's file declares so.
DType interpreted_dtype(const std::string& declared) {
  return enum_named<DType>(declared).value_or(DType::float32);
}

}  // namespace

void LoadedModel::describe_ports() {
  const auto& [own, graph] = model();
  for (const Port& port : own.inputs) {
    inputs.push_back(describe_port(port, graph.type(graph.inputs[inputs.size()]).dtype));
  }
  const bool has_outputs = !bundle || !program->model().graph.outputs.empty();
  for (const Port& port : std::span(own.outputs).first(has_outputs ? own.outputs.size() : 0)) {
    outputs.push_back(describe_port(port, own.epilogue
                                              ? interpreted_dtype(port.dtype)
                                              : graph.type(graph.outputs[outputs.size()]).dtype));
  }
  for (size_t i = 0; i < graph.heads.size(); ++i) {
    head_names.push_back(model().head_name(i));
  }
  for (const std::string& name : head_names) {
    heads.push_back(
        describe(name, Type::float32(one_of(own.batch(), model().head_shape(heads.size())))));
  }
  for (const Port& port : own.decoded_outputs()) {
    heads.push_back(describe(own.outputs[0].name, Type::float32(port.shape)));
  }
  for (int32_t index = 0; index < own.classes(); ++index) labels.push_back(own.label(index));
}

const Port& LoadedModel::image_input(size_t index) const {
  require_index(index, inputs.size(), "input");
  const Port& port = description().inputs[index];
  if (!port.preprocessing) {
    throw Error("recipe-unknown"_code,
                cat("the model has no image preprocessing for `", port.name, "`"),
                "convert it with --color, --mean, --std and --resize, or call ew_set_input");
  }
  return port;
}

}  // namespace edgewise::capi

ew_status ew_model_load_on(const char* path, ew_device device, ew_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    require_of_caller(device >= EW_ANY_DEVICE && device <= EW_CPU, "there is no device ",
                      int{device});
    std::optional<RunDevice> wanted;
    if (device != EW_ANY_DEVICE) wanted = device == EW_NPU ? RunDevice::npu : RunDevice::cpu;
    *model =
        new ew_model{std::make_shared<const LoadedModel>(Path(&required(path, "path")), wanted)};
  });
}

ew_status ew_model_load(const char* path, ew_model** model) {
  return ew_model_load_on(path, EW_ANY_DEVICE, model);
}

ew_status ew_model_load_memory(const void* bytes, size_t size, ew_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    const std::string_view all(&required(static_cast<const char*>(bytes), "bytes"), size);
    *model = new ew_model{std::make_shared<const LoadedModel>(all)};
  });
}

ew_device ew_model_device(const ew_model* model) {
  if (model == nullptr) return EW_ANY_DEVICE;
  return model->loaded->device == RunDevice::npu ? EW_NPU : EW_CPU;
}

ew_status ew_model_self_test(const ew_model* model) {
  return guarded([&] {
    for (const SegmentTest& test : required(model, "model").loaded->test()) {
      if (!test.passed) throw Error("device-differs"_code, test.text(), cat(SegmentTest::remedy));
    }
  });
}

void ew_model_free(ew_model* model) { delete model; }

size_t ew_model_input_count(const ew_model* model) {
  return model != nullptr ? model->loaded->inputs.size() : 0;
}
size_t ew_model_output_count(const ew_model* model) {
  return model != nullptr ? model->loaded->outputs.size() : 0;
}
size_t ew_model_head_count(const ew_model* model) {
  return model != nullptr ? model->loaded->heads.size() : 0;
}
size_t ew_model_class_count(const ew_model* model) {
  return model != nullptr ? model->loaded->labels.size() : 0;
}

const ew_tensor* ew_model_input(const ew_model* model, size_t index) {
  return model != nullptr ? item_or_null(model->loaded->inputs, index) : nullptr;
}
const ew_tensor* ew_model_output(const ew_model* model, size_t index) {
  return model != nullptr ? item_or_null(model->loaded->outputs, index) : nullptr;
}
const ew_tensor* ew_model_head(const ew_model* model, size_t index) {
  return model != nullptr ? item_or_null(model->loaded->heads, index) : nullptr;
}
const char* ew_model_label(const ew_model* model, size_t class_index) {
  return class_index < ew_model_class_count(model) ? model->loaded->labels[class_index].c_str()
                                                   : nullptr;
}

ew_status ew_model_place(const ew_model* model, int32_t width, int32_t height,
                         ew_rectangle* place) {
  return guarded([&] {
    require_of_caller(width > 0 && height > 0, "an image cannot be ", width, "x", height);
    const auto [x, y] =
        edgewise::place({width, height}, required(model, "model").loaded->image_input(0));
    required(place, "place") = {static_cast<int32_t>(x.offset), static_cast<int32_t>(y.offset),
                                static_cast<int32_t>(x.scaled), static_cast<int32_t>(y.scaled)};
  });
}
