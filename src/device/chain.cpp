#include "device/chain.h"

#include <cmath>

namespace edgewise {
namespace {

/// Whether the chip may be given a frame itself. Flags can state other colours than it applies.
bool normalizes_alike(const Port& a, const Port& b) {
  const auto& [one, other] = std::tie(a.preprocessing, b.preprocessing);
  return one && other && one->color == other->color && one->mean == other->mean &&
         one->deviation == other->deviation;
}

}  // namespace

SegmentChain::SegmentChain(const RunnableBundle& bundle, const Npus& npus, int threads)
    : bundle_(bundle),
      shell_(bundle.shell().graph),
      segments_(bundle.manifest().segments),
      npus_(segments_.size()),
      sessions_(segments_.size()),
      threads_(threads) {
  try {
    for (size_t index = 0; index < npus.size(); ++index) {
      if (!npus[index]) continue;
      npus_[index].emplace(bundle, segments_[index], npus[index]);
      if (segments_[index].device_io.nms) decoding_ = index;
    }
  } catch (const Invalid& cause) {
    bundle.fail_as_damaged(cause.what());
  }
  for_heads_ = plan_for(shell_.heads);
  for_outputs_ = plan_for(decoding_ ? shell_.heads : shell_.results());
}

SegmentChain::Plan SegmentChain::plan_for(std::span<const ValueId> results) const {
  Plan plan;
  for (const ValueId id : results) plan.tensors.insert(shell_.values[id].name);
  for (size_t index = segments_.size(); index-- > 0;) {
    const ListedSegment& segment = segments_[index];
    const auto is_needed = [&](const std::string& name) { return plan.tensors.contains(name); };
    if (std::ranges::none_of(segment.outputs, is_needed)) continue;
    plan.segments.insert(plan.segments.begin(), index);
    for (size_t i = 0; i < segment.inputs.size(); ++i) {
      if (!npus_[index] || !segment.device_io.inputs[i].image) {
        plan.tensors.insert(segment.inputs[i]);
      }
    }
  }
  return plan;
}

bool SegmentChain::take_frame(size_t input, const Frame& frame) {
  const Port& port = bundle_.description().inputs[input];
  if (port.items > 1 || for_outputs_.tensors.contains(port.name) ||
      !normalizes_alike(port, bundle_.manifest().description.inputs[input])) {
    return false;
  }
  for (size_t index = 0; index < npus_.size(); ++index) {
    const std::vector<DeviceTensor>& inputs = segments_[index].device_io.inputs;
    for (size_t i = 0; npus_[index] && i < inputs.size(); ++i) {
      if (inputs[i].image && inputs[i].image->input == port.name) {
        npus_[index]->feed(i)->resize_and_write(frame);
      }
    }
  }
  return true;
}

void SegmentChain::select(const DecodeOptions& options) {
  if (decoding_) npus_[*decoding_]->context().select(options);
}

std::optional<Findings> SegmentChain::findings() const {
  return decoding_ ? npus_[*decoding_]->findings() : std::nullopt;
}

void SegmentChain::run(Inputs inputs, Until until, Observer /*observer*/) {
  require(inputs.size() == shell_.inputs.size(), "the model has ",
          counted(shell_.inputs.size(), "input"));
  has_chip_heads_ = false;
  for (auto& [name, slot] : slots_) slot = {{}, nullptr, std::move(slot.own)};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& value = shell_.values[shell_.inputs[i]];
    require(inputs[i].type() == value.type, "`", value.name, "` takes ", value.type.dtype, " ",
            value.type.shape);
    slots_[value.name].view = inputs[i];
  }
  for (const size_t index : (until == Until::heads ? for_heads_ : for_outputs_).segments) {
    run_segment(index);
  }
  const auto unread = [&](ValueId id) { return slots_[shell_.values[id].name].unread; };
  const Description& description = bundle_.description();
  has_chip_heads_ = !description.runs_to_outputs() && description.batch() == 1 &&
                    std::ranges::all_of(shell_.heads, unread);
  for (size_t i = 0; has_chip_heads_ && i < shell_.heads.size(); ++i) {
    chip_heads_.set(i, *unread(shell_.heads[i]));
  }
}

ConstView SegmentChain::read(const std::string& name, const NativeTensor& native) const {
  std::optional<Tensor>& own = slots_[name].own;
  if (!own || own->type().dtype != DType::float32) own.emplace(Type::float32(native.shape));
  native.read(own->mutable_view().as<float>());
  const Type* type = bundle_.type_of(name);
  if (type != nullptr && type->dtype != DType::float32) {
    for (float& value : own->mutable_values<float>()) value = std::nearbyint(value);
    own = own->converted(type->dtype);
  }
  return own->view();
}

ConstView SegmentChain::tensor(const std::string& name) const {
  Slot& slot = slots_[name];
  if (!slot.view && slot.unread != nullptr) slot.view = read(name, *slot.unread);
  if (!slot.view) bundle_.fail_as_damaged(cat("no segment gives `", name, "`"));
  return *slot.view;
}

void SegmentChain::feed(NpuSegment& npu, const ListedSegment& segment, int32_t item) const {
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    const std::optional<DeviceImage>& image = segment.device_io.inputs[i].image;
    const ConstView whole = tensor(image ? image->input : segment.inputs[i]);
    if (image && whole.data() == nullptr) continue;  // It has taken the frame.
    npu.set(i, Tensor(whole).item(item, segment.repeat));
  }
}

/// Along the first axis.
void SegmentChain::gather(const std::string& name, ConstView part, int32_t item, int32_t items) {
  Type type = part.type();
  require(type.shape.rank() > 0, "`", name, "` has no axis for its items");
  type.shape[0] *= items;
  Tensor& whole = gathered_.try_emplace(name, type).first->second;
  require(whole.type() == type, "the items of `", name, "` differ in shape");
  const int64_t bytes = part.type().bytes();
  std::copy_n(part.data(), bytes, whole.mutable_view().data() + item * bytes);
  slots_[name].view = whole.view();
}

void SegmentChain::run_segment(size_t index) {
  const ListedSegment& segment = segments_[index];
  std::optional<NpuSegment>& npu = npus_[index];
  std::optional<Session>& session = sessions_[index];
  if (!npu && !session) session.emplace(bundle_.part(index), threads_);
  for (int32_t item = 0; item < segment.repeat; ++item) {
    std::vector<ConstView> inputs;
    std::vector<Tensor> items;
    if (npu) {
      feed(*npu, segment, item);
      npu->context().run();
      if (index == decoding_) return;
    } else {
      for (const std::string& name : segment.inputs) {
        const ConstView whole = inputs.emplace_back(tensor(name));
        if (segment.repeat > 1) items.push_back(Tensor(whole).item(item, segment.repeat));
      }
      session->run(segment.repeat > 1 ? views_of(items) : inputs, true);
    }
    for (size_t i = 0; i < segment.outputs.size(); ++i) {
      const std::string& name = segment.outputs[i];
      if (segment.repeat > 1) {
        gather(name, npu ? read(name, npu->outputs()[i]) : session->output(i), item,
               segment.repeat);
      } else if (npu) {
        slots_[name].unread = &npu->outputs()[i];
      } else {
        slots_[name].view = session->output(i);
      }
    }
  }
}

}  // namespace edgewise
