#include <cmath>

#include "drivers/rdk/driver.h"
#include "drivers/rdk/model.h"

namespace edgewise::rdk {
namespace {

namespace dnn = abi::dnn;

struct DnnApi {
  using Tensor = dnn::Tensor;
  static constexpr auto flush = dnn::flush;
  static constexpr auto free = dnn::free;
  static constexpr auto wait = dnn::wait;
  static constexpr auto release_task = dnn::release_task;

  static int32_t allocate(const DnnModel& model, dnn::Memory& memory, int64_t bytes) {
    return model.library[dnn::allocate](&memory, bytes);
  }
  static int32_t start(const DnnModel& model, abi::Handle& task, Tensor* inputs, Tensor* outputs) {
    dnn::Control control{};
    return model.library[dnn::infer](&task, &outputs, inputs, model.handle, &control);
  }
};

/// The strides come from the aligned shape, since images state none.
NativeTensor padded_form(const dnn::Properties& own) {
  const bool is_image = own.type < dnn::first_number;
  const Shape aligned = shape_of(own.aligned);
  check_shape(aligned);
  NativeTensor tensor = NativeTensor::dense(
      is_image ? Element::uint8 : element_of(own.type - dnn::first_number), aligned);
  tensor.shape = shape_of(own.valid);
  if (own.quantization == dnn::scale) set_scales(tensor, own.scales, own.axis);
  if (own.quantization == dnn::shift && own.shift_count > 0) {
    tensor.scales = mapped(std::span(own.shifts, own.shift_count),
                           [](uint8_t bits) { return std::ldexp(1.0F, -bits); });
    if (own.shift_count > 1) tensor.channel_axis = own.axis;
  }
  return tensor;
}

class BinContext final : public DnnContext<DnnApi> {
 public:
  using DnnContext::DnnContext;

  void bind() {
    const DeviceIo& io = model_.segment.io;
    given_.resize(io.inputs.size());
    taken_.resize(io.outputs.size());
    for (const size_t index : model_.segment.places(io.inputs, model_.names(abi::inputs))) {
      given_[index].properties = model_.properties<dnn::Properties>(abi::inputs, index);
      const DeviceTensor& wanted = io.inputs[inputs.size()];
      const dnn::Type type = given_[index].properties.type;
      const bool is_nv12 = type == dnn::nv12 || type == dnn::nv12_apart;
      require(is_nv12 == (wanted.image && wanted.image->format == PixelFormat::nv12), "`",
              wanted.name, "` is ", is_nv12 ? "" : "not ", "NV12");
      inputs.push_back(is_nv12 ? bind_nv12(given_[index], wanted)
                               : std::vector{bind_tensor(given_[index], wanted)});
    }
    for (const size_t index : model_.segment.places(io.outputs, model_.names(abi::outputs))) {
      taken_[index].properties = model_.properties<dnn::Properties>(abi::outputs, index);
      outputs.push_back(bind_tensor(taken_[index], io.outputs[outputs.size()]));
    }
  }

 private:
  NativeTensor bind_tensor(Tensor& tensor, const DeviceTensor& wanted) {
    const dnn::Properties& own = tensor.properties;
    NativeTensor native = padded_form(own);
    // A config may have removed the last transpose.
    if (own.layout == dnn::nhwc && wanted.layout == Layout::nchw && native.shape.rank() == 4 &&
        native.strides.rank() == 4 && permute(native.shape, nhwc_to_nchw()) == wanted.shape) {
      native = native.permuted(nhwc_to_nchw());
    }
    if (wanted.image) {
      require(element_size(native.element) == 1, "`", wanted.name, "` takes no pixels");
      native.scales = {1};
      native.zero_points = {0};
    }
    native = model_.segment.fitted(native, own.bytes, wanted);
    native.data = allocate(tensor, own.bytes);
    return native;
  }

  std::vector<NativeTensor> bind_nv12(Tensor& tensor, const DeviceTensor& wanted) {
    const dnn::Properties& own = tensor.properties;
    const auto sizes = [&](const Shape& shape) {
      require(shape.rank() == 4, "`", wanted.name, "` has the shape ", shape);
      return as_nchw(shape, own.layout == dnn::nhwc ? Layout::nhwc : Layout::nchw);
    };
    const Shape valid = sizes(shape_of(own.valid));
    const auto [items, channels, rows, pitch] = sizes(shape_of(own.aligned)).as<4>();
    require(valid == wanted.shape && rows >= valid[2] && pitch >= valid[3], "`", wanted.name,
            "` has the shape ", valid, ", and the manifest ", wanted.shape);
    NativeTensor luma{Element::uint8, {valid[2], valid[3]}, {pitch, 1}};
    NativeTensor chroma{Element::uint8, {valid[2] / 2, valid[3]}, {pitch, 1}};
    if (own.type == dnn::nv12_apart) {
      luma.data = allocate(tensor, items * rows * pitch);
      chroma.data = allocate(tensor, items * rows * pitch / 2, 1);
    } else {
      luma.data = allocate(tensor, std::max<int64_t>(own.bytes, rows * pitch * 3 / 2));
      chroma.data = luma.data + rows * pitch;
    }
    return {luma, chroma};
  }
};

}  // namespace

Driver driver() {
  return {
      {"bernoulli", "bayes"}, "compiled", ".bin", is_present, load_as<ModelFor<BinContext, false>>};
}

}  // namespace edgewise::rdk
