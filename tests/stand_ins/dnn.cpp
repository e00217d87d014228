// libdnn of the X3 and the X5. With STAND_IN_TYPE=wide, outputs are dense floats, as after a
// Dequantize. Otherwise they are padded int32, with a scale for each channel, or on the X3 a shift.

#include "bpu.h"

using namespace edgewise::rdk::abi;
using namespace stand_in;

void Pack::list() {
  for (const Port& port : network->inputs) inputs.push_back({&port, port.name, {}, {}});
  for (const Port& port : network->outputs) {
    Listed& own = *outputs.insert(outputs.begin(), {&port, port.name, {}, {}});
    for (int c = 0; c < port.sizes()[1] && setting("TYPE") != "wide"; ++c) {
      own.shifts.push_back(10 + c % 5);
      own.scales.push_back(network->arch == "bernoulli2" ? std::ldexp(1.0F, -own.shifts[c])
                                                         : 1e-3F / static_cast<float>(1 + c % 7));
    }
  }
}

namespace {

dnn::Properties describe(const Pack& pack, Listed& listed) {
  const Port& port = *listed.port;
  dnn::Properties own{};
  own.valid.rank = static_cast<int32_t>(port.shape.size());
  std::ranges::copy(port.shape, own.valid.sizes.begin());
  own.layout = port.is_turned ? dnn::nhwc : dnn::nchw;
  auto& sizes = own.valid.sizes;
  if (port.is_turned) std::rotate(&sizes[1], &sizes[2], &sizes[4]);
  own.aligned = own.valid;
  own.type = static_cast<dnn::Type>(listed.scales.empty() ? 13 : 14);
  if (port.is_image()) own.type = port.format == "nv12" ? dnn::nv12 : dnn::rgb;
  if (port.format == "nv12" && pack.network->arch == "bernoulli2") own.type = dnn::nv12_apart;
  if (port.is_image() || !listed.scales.empty()) {
    int32_t& width = own.aligned.sizes[own.valid.rank - (port.is_turned ? 2 : 1)];
    width = (width / 16 + 1) * 16;
  }
  own.bytes = port.is_image() ? 1 : 4;
  for (int axis = 0; axis < own.valid.rank; ++axis) own.bytes *= own.aligned.sizes[axis];
  if (port.format == "nv12") own.bytes /= 2;
  if (listed.scales.empty()) return own;
  const auto count = static_cast<int32_t>(listed.scales.size());
  own.axis = 1;
  own.quantization = pack.network->arch == "bernoulli2" ? dnn::shift : dnn::scale;
  if (own.quantization == dnn::scale) own.scales = {count, listed.scales.data(), 0, nullptr};
  if (own.quantization == dnn::shift) {
    std::tie(own.shift_count, own.shifts) = std::pair(count, listed.shifts.data());
  }
  return own;
}

Values read_input(const Pack& pack, const Port& port, const dnn::Tensor& tensor) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(on_the_chip(tensor.memories[0]));
  const auto* floats = reinterpret_cast<const float*>(bytes);
  if (!port.is_image()) return {floats, floats + port.elements()};
  const std::array<int32_t, 8>& aligned = tensor.properties.aligned.sizes;
  return port.from_pixels([&](int64_t c, int64_t y, int64_t x) -> int {
    if (port.format != "nv12") {
      const uint8_t byte = bytes[(y * aligned[2] + x) * 3 + c];
      return pack.network->arch == "bayes-e" ? static_cast<int8_t>(byte) + 128 : byte;
    }
    if (c == 0) return bytes[y * aligned[3] + x];
    const uint8_t* chroma = tensor.properties.type == dnn::nv12
                                ? bytes + int64_t{aligned[2]} * aligned[3]
                                : reinterpret_cast<const uint8_t*>(on_the_chip(tensor.memories[1]));
    return chroma[y / 2 * aligned[3] + x / 2 * 2 + c - 1];
  });
}

void write_output(const Listed& listed, const Values& values, const dnn::Tensor& tensor) {
  char* bytes = on_the_chip(tensor.memories[0]);
  if (listed.scales.empty()) return void(std::memcpy(bytes, values.data(), 4 * values.size()));
  const Dims<8>& aligned = tensor.properties.aligned;
  listed.port->for_each([&](int64_t index, int64_t, int64_t c, int64_t, int64_t x) {
    const int64_t row = index / listed.port->shape.back();
    reinterpret_cast<int32_t*>(bytes)[row * aligned.sizes[aligned.rank - 1] + x] =
        quantized<int32_t>(values[index], listed.scales[c], 0);
  });
}

}  // namespace

EXPORT int32_t hbDNNGetInputTensorProperties(dnn::Properties* answer, void* model, int32_t index) {
  *answer = describe(pack_of(model), pack_of(model).inputs.at(index));
  return 0;
}

EXPORT int32_t hbDNNGetOutputTensorProperties(dnn::Properties* answer, void* model, int32_t index) {
  *answer = describe(pack_of(model), pack_of(model).outputs.at(index));
  return 0;
}

EXPORT int32_t hbSysAllocCachedMem(dnn::Memory* memory, uint32_t size) {
  return allocate(memory, size);
}
EXPORT int32_t hbSysFlushMem(dnn::Memory* memory, int32_t how) { return flush(memory, how); }
EXPORT int32_t hbSysFreeMem(dnn::Memory* memory) { return stand_in::release(memory); }
EXPORT int32_t hbDNNWaitTaskDone(void* task, int32_t timeout) { return Task::wait(task, timeout); }
EXPORT int32_t hbDNNReleaseTask(void* task) { return Task::release(task); }

EXPORT int32_t hbDNNInfer(void** task, dnn::Tensor** list, const dnn::Tensor* given, void* model,
                          const dnn::Control* control) {
  Pack& pack = pack_of(model);
  const dnn::Tensor* taken = *list;
  const auto fits = [&](const dnn::Tensor* tensors, std::vector<Listed>& all) {
    return std::ranges::all_of(all, [&](Listed& listed) {
      const auto& [memories, properties] = tensors[&listed - all.data()];
      return int64_t{memories[0].size} + memories[1].size >= describe(pack, listed).bytes;
    });
  };
  if (control == nullptr || !fits(given, pack.inputs) || !fits(taken, pack.outputs)) {
    return invalid_argument;
  }
  const auto work = [&pack, given, taken] {
    std::vector<Values> values;
    for (const Port& port : pack.network->inputs) {
      values.push_back(read_input(pack, port, given[values.size()]));
    }
    values = pack.network->run(values);
    for (size_t i = 0; i < values.size(); ++i) {
      write_output(pack.outputs[i], values[values.size() - 1 - i], taken[i]);
    }
  };
  return Task::make(task, work, true);
}
