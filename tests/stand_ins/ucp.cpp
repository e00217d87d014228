// libdnn and libhbucp of the S100. NV12 is two inputs whose strides the caller chooses, and outputs
// are padded int16 with a zero point.

#include "bpu.h"

using namespace edgewise::rdk::abi;
using namespace stand_in;

void Pack::list() {
  for (const Port& port : network->inputs) {
    inputs.push_back({&port, port.name + (port.format == "nv12" ? "_y" : ""), {}, {}});
    if (port.format == "nv12") inputs.push_back({&port, port.name + "_uv", {}, {}});
  }
  for (const Port& port : network->outputs) {
    outputs.insert(outputs.begin(),
                   {&port, port.name, {std::max(-port.low, port.high) / 30'000}, {}});
  }
}

namespace {

int32_t zero_point = 77;

int32_t describe(ucp::Properties& own, Listed& listed) {
  const Port& port = *listed.port;
  own = {};
  if (setting("VERSION").starts_with("3.0")) {
    own.valid.sizes = {1, 1, 1, 1, 0, 0, 0, 0, 4};  // Eight axes, and then the rank.
    return 0;
  }
  if (port.is_image()) {
    const int32_t part = listed.name.ends_with("_uv") ? 2 : 1;
    const int32_t channels = port.format == "nv12" ? part : 3;
    own.valid = {{1, static_cast<int32_t>(port.shape[2]) / part,
                  static_cast<int32_t>(port.shape[3]) / part, channels},
                 4};
    own.type = 3;
    own.bytes = -1;
    own.strides = {-1, -1, channels, 1};
    return 0;
  }
  own.valid.rank = static_cast<int32_t>(port.shape.size());
  std::ranges::copy(port.shape, own.valid.sizes.begin());
  own.type = listed.scales.empty() ? 7 : 5;
  own.bytes = listed.scales.empty() ? 4 : 2;
  for (int axis = own.valid.rank; axis-- > 0;) {
    own.strides[axis] = own.bytes;
    own.bytes *= port.shape[axis];
    if (axis + 1 == own.valid.rank) own.bytes = (own.bytes / 32 + 1) * 32;
  }
  if (listed.scales.empty()) return 0;
  own.quantization = ucp::scale;
  own.axis = -1;
  own.scales = {1, listed.scales.data(), 1, &zero_point};
  return 0;
}

template <class Stored>
Stored& element(const Port& port, const ucp::Tensor& tensor, int64_t index) {
  const int64_t width = port.shape.back();
  const int64_t pitch =
      port.shape.size() > 1 ? tensor.properties.strides[port.shape.size() - 2] : 0;
  return reinterpret_cast<Stored*>(on_the_chip(tensor.memories[0]) +
                                   index / width * pitch)[index % width];
}

Values read_input(const Port& port, const ucp::Tensor* tensors) {
  if (port.is_image()) {
    return port.from_pixels([&](int64_t c, int64_t y, int64_t x) {
      const bool is_chroma = port.format == "nv12" && c > 0;
      const auto& [memories, own] = tensors[is_chroma ? 1 : 0];
      const int64_t at = is_chroma ? y / 2 * own.strides[1] + x / 2 * 2 + c - 1
                                   : y * own.strides[1] + x * own.strides[2] + c;
      return static_cast<uint8_t>(on_the_chip(memories[0])[at]);
    });
  }
  Values values(port.elements());
  for (int64_t i = 0; i < port.elements(); ++i) values[i] = element<float>(port, *tensors, i);
  return values;
}

}  // namespace

EXPORT int32_t hbDNNGetInputTensorProperties(ucp::Properties* answer, void* model, int32_t index) {
  return describe(*answer, pack_of(model).inputs.at(index));
}

EXPORT int32_t hbDNNGetOutputTensorProperties(ucp::Properties* answer, void* model, int32_t index) {
  return describe(*answer, pack_of(model).outputs.at(index));
}

EXPORT int32_t hbUCPMallocCached(ucp::Memory* memory, uint64_t size, int32_t /*device*/) {
  return allocate(memory, size);
}
EXPORT int32_t hbUCPMemFlush(ucp::Memory* memory, int32_t how) { return flush(memory, how); }
EXPORT int32_t hbUCPFree(ucp::Memory* memory) { return stand_in::release(memory); }
EXPORT int32_t hbUCPWaitTaskDone(void* task, int32_t timeout) { return Task::wait(task, timeout); }
EXPORT int32_t hbUCPReleaseTask(void* task) { return Task::release(task); }

EXPORT int32_t hbUCPSubmitTask(void* task, const ucp::Schedule* schedule) {
  static_cast<Task*>(task)->is_submitted = true;
  return schedule->back_end == 128 ? 0 : invalid_argument;
}

EXPORT int32_t hbDNNInferV2(void** task, const ucp::Tensor* taken, const ucp::Tensor* given,
                            void* model) {
  const Pack& pack = pack_of(model);
  for (size_t i = 0; i < pack.inputs.size(); ++i) {
    const auto& [memories, own] = given[i];
    const bool is_aligned =
        !pack.inputs[i].port->is_image() || (own.strides[1] > 0 && own.strides[1] % 32 == 0);
    if (!is_aligned ||
        static_cast<int64_t>(memories[0].size) < own.strides[0] * own.valid.sizes[0]) {
      return invalid_argument;
    }
  }
  const auto work = [&pack, given, taken] {
    std::vector<Values> values;
    for (const ucp::Tensor* next = given; const Port& port : pack.network->inputs) {
      values.push_back(read_input(port, next));
      next += port.format == "nv12" ? 2 : 1;
    }
    values = pack.network->run(values);
    for (size_t i = 0; i < values.size(); ++i) {
      const Listed& listed = pack.outputs[i];
      for (int64_t at = 0; const float value : values[values.size() - 1 - i]) {
        element<int16_t>(*listed.port, taken[i], at++) =
            quantized<int16_t>(value, listed.scales[0], static_cast<float>(zero_point));
      }
    }
  };
  return *task == nullptr ? Task::make(task, work, false) : invalid_argument;
}
