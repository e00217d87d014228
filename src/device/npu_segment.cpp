#include "device/npu_segment.h"

namespace edgewise {
namespace {

NativeTensor in_file_order(const NativeTensor& tensor, const DeviceTensor& listed) {
  if (!listed.layout || listed.file_layout.value_or(*listed.layout) == listed.layout) return tensor;
  return tensor.permuted(listed.layout == Layout::nhwc ? nhwc_to_nchw() : nchw_to_nhwc());
}

/// A config may give the chip a batch of its own, of which we use the first item.
void fit_batch(NativeTensor& tensor, int64_t elements) {
  if (tensor.shape.rank() > 0 && tensor.shape.product() == tensor.shape[0] * elements) {
    tensor.shape[0] = 1;
  }
}

}  // namespace

NpuSegment::NpuSegment(const RunnableBundle& bundle, const ListedSegment& listed,
                       std::shared_ptr<NpuModel> model)
    : listed_(listed), model_(std::move(model)), context_(model_->make_context()) {
  const std::vector<Port>& ports = bundle.manifest().description.inputs;
  for (const DeviceTensor& input : listed.device_io.inputs) {
    std::optional<ImageFeed>& feed = feeds_.emplace_back();
    const Port*& own = ports_.emplace_back();
    if (!input.image) continue;
    const auto port = std::ranges::find(ports, input.image->input, &Port::name);
    require(port != ports.end() && port->preprocessing, "the manifest has no preprocessing for `",
            input.image->input, "`");
    own = &*port;
    feed.emplace(bundle.description().inputs[port - ports.begin()], input,
                 context_->inputs[feeds_.size() - 1]);
  }
  for (const NativeTensor& native : context_->outputs) {
    const DeviceTensor& output = listed.device_io.outputs[outputs_.size()];
    NativeTensor& own = outputs_.emplace_back(in_file_order(native, output));
    own.applied = enum_named<Applied>(output.activation.value_or("")).value_or(Applied::nothing);
    const Type* type = bundle.type_of(output.name);
    if (type == nullptr) continue;
    fit_batch(own, type->elements() / listed.repeat);
    require(own.shape.product() * listed.repeat == type->elements() &&
                (listed.repeat > 1 || own.shape == type->shape),
            "`", output.name, "` has the shapes ", own.shape, " and ", type->shape);
  }
}

void NpuSegment::set(size_t input, const Tensor& values) {
  if (feeds_[input]) return feeds_[input]->write(Frame(seen_in(values, *ports_[input])));
  const DeviceTensor& listed = listed_.device_io.inputs[input];
  NativeTensor own = in_file_order(context_->inputs[input][0], listed);
  fit_batch(own, values.elements());
  require(own.shape.product() == values.elements(), "`", listed.name, "` has the shapes ",
          own.shape, " and ", values.shape());
  own.write(values.converted(DType::float32).values<float>().data());
}

}  // namespace edgewise
