// librknnrt's zero-copy calls: rows are padded, and maps lie in planes of 16 channels.

#include <cstring>
#include <list>

#include "drivers/rockchip/abi.h"
#include "network.h"

using namespace edgewise::rockchip::abi;
using namespace stand_in;

namespace {

constexpr int invalid_parameter = -5;
constexpr int64_t lanes = 16;

struct Own {
  std::shared_ptr<Network> network;
  std::vector<Memory*> inputs = std::vector<Memory*>(network->inputs.size());
  std::vector<Memory*> outputs = std::vector<Memory*>(network->outputs.size());
};

// NOLINTNEXTLINE(performance-no-int-to-ptr)
Own& own(Context context) { return *reinterpret_cast<Own*>(context); }

/// Tests change it in a copy of this library.
const char* version_text() {
  static const char* volatile text = "librknnrt version: 2.3.2 (stand-in)";
  return text + std::strlen("librknnrt version: ");
}

Attribute describe(const Port& port, uint32_t index, bool is_input, bool is_native) {
  Attribute tensor{};
  tensor.index = index;
  port.name.copy(tensor.name.data(), tensor.name.size() - 1);
  std::vector<int64_t> dims = port.shape;
  const auto [n, c, h, w] = port.sizes();
  tensor.format = dims.size() == 4 ? nchw : undefined;
  int64_t padded = port.elements();
  if (dims.size() == 4 && is_input && (!is_native || c <= 4)) {
    dims = {n, h, w, c};
    tensor.format = nhwc;
    tensor.width_stride = (w / 16 + 1) * 16;
    padded = n * h * tensor.width_stride * c;
  } else if (dims.size() == 4 && is_native) {
    dims = {n, c / lanes + 1, h, w, lanes};  // It may have a plane to spare.
    tensor.format = nc1hwc2;
    padded = n * dims[1] * h * w * lanes;
  }
  tensor.rank = dims.size();
  std::ranges::copy(dims, tensor.dims.begin());
  const bool is_half = setting("TYPE") == "wide";
  tensor.type = is_half ? float16 : int8;
  tensor.quantization = affine;
  tensor.scale = is_half ? 1 : (port.high - port.low) / 255;
  tensor.zero_point =
      is_half ? 0 : -128 - static_cast<int32_t>(std::lrint(port.low / tensor.scale));
  tensor.elements = port.elements();
  tensor.size = port.elements() * (is_half ? 2 : 1);
  tensor.size_with_stride = padded * (is_half ? 2 : 1);
  return tensor;
}

int64_t place(const Attribute& tensor, int64_t index, int64_t n, int64_t c, int64_t y, int64_t x) {
  const auto& dims = tensor.dims;
  if (tensor.format == nhwc) return ((n * dims[1] + y) * tensor.width_stride + x) * dims[3] + c;
  if (tensor.format != nc1hwc2) return index;
  return (((n * dims[1] + c / lanes) * dims[2] + y) * dims[3] + x) * lanes + c % lanes;
}

#ifdef __aarch64__
using Float16 = __fp16;
#else
using Float16 = _Float16;
#endif

Values read_input(const Port& port, const void* data) {
  const Attribute tensor = describe(port, 0, true, true);
  if (port.is_image()) {
    return port.from_pixels([&](int64_t c, int64_t y, int64_t x) {
      return static_cast<const uint8_t*>(data)[place(tensor, 0, 0, c, y, x)];
    });
  }
  Values values(port.elements());
  port.for_each([&](int64_t index, auto... position) {
    const int64_t at = place(tensor, index, position...);
    values[index] =
        tensor.type == float16
            ? static_cast<float>(static_cast<const Float16*>(data)[at])
            : static_cast<float>(static_cast<const int8_t*>(data)[at] - tensor.zero_point) *
                  tensor.scale;
  });
  return values;
}

void write_output(const Port& port, const Values& values, void* data) {
  const Attribute tensor = describe(port, 0, false, true);
  std::memset(data, 0x7b, tensor.size_with_stride);  // High scores, where none belong.
  port.for_each([&](int64_t index, auto... position) {
    const int64_t at = place(tensor, index, position...);
    if (tensor.type == float16) {
      static_cast<Float16*>(data)[at] = static_cast<Float16>(values[index]);
    } else {
      static_cast<int8_t*>(data)[at] =
          quantized<int8_t>(values[index], tensor.scale, static_cast<float>(tensor.zero_point));
    }
  });
}

}  // namespace

EXPORT int rknn_init(Context* context, void* model, uint32_t size, uint32_t flags, void* /*more*/) {
  if (flags != 0) return invalid_parameter;
  auto network = Network::read({static_cast<const char*>(model), size});
  if (!network || network->version > version_text()[0] - '0') return invalid_model;
  if (network->arch != setting("CHIP", network->arch.c_str())) return other_platform;
  *context = reinterpret_cast<Context>(new Own{network});
  return 0;
}

EXPORT int rknn_dup_context(const Context* from, Context* to) {
  *to = reinterpret_cast<Context>(new Own{own(*from).network});
  return 0;
}

EXPORT int rknn_destroy(Context context) {
  delete &own(context);
  return 0;
}

EXPORT int rknn_query(Context context, Query what, void* answer, uint32_t size) {
  const Network& network = *own(context).network;
  if (what == counts && size == 8) {
    *static_cast<Counts*>(answer) = {static_cast<uint32_t>(network.inputs.size()),
                                     static_cast<uint32_t>(network.outputs.size())};
    return 0;
  }
  if (what == versions && size == 512) {
    std::strncpy(static_cast<Versions*>(answer)->library.data(), version_text(), 255);
    static_cast<Versions*>(answer)->driver = {"0.9.8"};
    return 0;
  }
  const bool is_input = what == input || what == native_input;
  const std::vector<Port>& ports = is_input ? network.inputs : network.outputs;
  auto& tensor = *static_cast<Attribute*>(answer);
  if (size != 376 || tensor.index >= ports.size()) return invalid_parameter;
  tensor = describe(ports[tensor.index], tensor.index, is_input, what >= native_input);
  return 0;
}

EXPORT Memory* rknn_create_mem(Context /*context*/, uint32_t size) {
  return new Memory{new char[size], 0, -1, 0, size, 0, nullptr};
}

EXPORT int rknn_destroy_mem(Context /*context*/, Memory* memory) {
  delete[] static_cast<char*>(memory->address);
  delete memory;
  return 0;
}

EXPORT int rknn_set_io_mem(Context context, Memory* memory, const Attribute* given) {
  const Network& network = *own(context).network;
  const bool is_input = given->index < network.inputs.size() &&
                        network.inputs[given->index].name == given->name.data();
  const Port& port = (is_input ? network.inputs : network.outputs).at(given->index);
  const Attribute native = describe(port, given->index, is_input, true);
  if (memory->size < native.size_with_stride || given->format != native.format ||
      given->type != (port.is_image() ? uint8 : native.type) ||
      (is_input && (given->passes_through != 0) == port.is_image())) {
    return invalid_parameter;
  }
  (is_input ? own(context).inputs : own(context).outputs)[given->index] = memory;
  return 0;
}

EXPORT int rknn_set_core_mask(Context context, int mask) {
  log("cores " + std::to_string(mask));
  const std::string& arch = own(context).network->arch;
  return (arch == "rk3588" && mask <= 7) || (arch == "rk3576" && mask <= 3) ? 0 : -1;
}

EXPORT int rknn_run(Context context, void* /*more*/) {
  if (hangs()) return timed_out;
  const auto& [network, inputs, outputs] = own(context);
  std::vector<Values> given;
  for (const Port& port : network->inputs) {
    given.push_back(read_input(port, inputs[given.size()]->address));
  }
  const std::vector<Values> results = network->run(given);
  for (size_t i = 0; i < results.size(); ++i) {
    write_output(network->outputs[i], results[i], outputs[i]->address);
  }
  return 0;
}
