#include "base/integers.h"
#include "drivers/rdk/driver.h"
#include "drivers/rdk/model.h"

namespace edgewise::rdk {
namespace {

namespace ucp = abi::ucp;

struct UcpApi {
  using Tensor = ucp::Tensor;
  static constexpr auto flush = ucp::flush;
  static constexpr auto free = ucp::free;
  static constexpr auto wait = ucp::wait;
  static constexpr auto release_task = ucp::release_task;

  static int32_t allocate(const DnnModel& model, ucp::Memory& memory, int64_t bytes) {
    return model.platform[ucp::allocate](&memory, bytes, 0);
  }
  static int32_t start(const DnnModel& model, abi::Handle& task, Tensor* inputs, Tensor* outputs) {
    const int32_t status = model.library[ucp::infer](&task, outputs, inputs, model.handle);
    ucp::Schedule schedule{0, 0, ucp::any_core, 0};
    return status != 0 ? status : model.platform[ucp::submit](task, &schedule);
  }
};

class HbmContext final : public DnnContext<UcpApi> {
 public:
  using DnnContext::DnnContext;

  void bind() {
    const DeviceIo& io = model_.segment.io;
    // An NV12 image is two inputs.
    std::vector<DeviceTensor> parts;
    std::vector<size_t> owners;
    for (size_t index = 0; index < io.inputs.size(); ++index) {
      DeviceTensor part = io.inputs[index];
      if (part.image && part.image->format == PixelFormat::nv12) {
        const auto [items, channels, height, width] = part.shape.as<4>();
        parts.push_back(part);
        parts.back().name += "_y";
        parts.back().shape = {items, height, width, 1};
        part.name += "_uv";
        part.shape = {items, height / 2, width / 2, 2};
      }
      parts.push_back(std::move(part));
      owners.resize(parts.size(), index);
    }
    given_.resize(parts.size());
    taken_.resize(io.outputs.size());
    inputs.resize(io.inputs.size());
    size_t part = 0;
    for (const size_t index : model_.segment.places(parts, model_.names(abi::inputs))) {
      inputs[owners[part]].push_back(bind_tensor(given_[index], abi::inputs, index, parts[part]));
      ++part;
    }
    for (const size_t index : model_.segment.places(io.outputs, model_.names(abi::outputs))) {
      outputs.push_back(
          bind_tensor(taken_[index], abi::outputs, index, io.outputs[outputs.size()]));
    }
  }

 private:
  NativeTensor bind_tensor(Tensor& tensor, const abi::Side& side, size_t index,
                           const DeviceTensor& wanted) {
    ucp::Properties& own = tensor.properties = model_.properties<ucp::Properties>(side, index);
    // Where a library with eight axes has its rank.
    if (own.valid.sizes[8] != 0 || own.valid.rank < 1) {
      throw Error("device-version"_code,
                  cat(model_.runtime, " describes tensors in an earlier form, with eight axes"),
                  how_to_update);
    }
    NativeTensor native{element_of(own.type), shape_of(own.valid)};
    const int rank = native.shape.rank();
    // An image's are left to us.
    for (int axis = rank - 1; axis-- > 0;) {
      if (own.strides[axis] >= 0) continue;
      own.strides[axis] = round_up(own.strides[axis + 1] * native.shape[axis + 1], 32);
    }
    if (own.bytes < 0) own.bytes = own.strides[0] * native.shape[0];
    native.strides = {own.strides.begin(), own.strides.begin() + rank};
    if (own.quantization == ucp::scale && !wanted.image) set_scales(native, own.scales, own.axis);
    require(!wanted.image || element_size(native.element) == 1, "`", wanted.name,
            "` takes no pixels");
    native = model_.segment.fitted(native, own.bytes, wanted);
    native.data = allocate(tensor, own.bytes);
    return native;
  }
};

}  // namespace

Driver s100_driver() {
  return {{"nash"}, "compiled", ".hbm", is_present, load_as<ModelFor<HbmContext, true>>};
}

}  // namespace edgewise::rdk
