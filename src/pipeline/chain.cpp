#include "pipeline/chain.h"

#include "targets/device_form.h"

namespace edgewise {
namespace {

/// Along the first axis.
Tensor stacked(std::span<const Tensor> items) {
  if (items.size() == 1) return items[0];
  Type type = items[0].type();
  type.shape[0] *= std::ssize(items);
  std::string bytes;
  for (const Tensor& item : items) bytes += item.bytes();
  return {type, bytes};
}

class SegmentChain final : public Executor {
 public:
  SegmentChain(const BundleFile& bundle, const Graph& shell, Script* simulator, int threads)
      : bundle_(bundle),
        shell_(shell),
        simulator_(simulator),
        threads_(threads),
        sessions_(bundle.manifest().segments.size()) {}

  void run(Inputs inputs, Until until, Observer /*observer*/) override {
    tensors_.clear();
    findings_.reset();
    for (size_t i = 0; i < inputs.size(); ++i) {
      tensors_.emplace(shell_.values[shell_.inputs[i]].name, inputs[i]);
    }
    const auto is_known = [&](ValueId id) { return tensors_.contains(shell_.values[id].name); };
    for (size_t index = 0; index < sessions_.size() && !findings_; ++index) {
      if (until == Until::heads && std::ranges::all_of(shell_.heads, is_known)) break;
      run_segment(index);
    }
  }

  ConstView result(ValueId id) const override { return tensor(shell_.values[id].name).view(); }
  std::optional<Findings> findings() const override { return findings_; }

 private:
  const Tensor& tensor(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found != tensors_.end()) return found->second;
    throw Error("file-damaged"_code,
                cat("no segment of `", bundle_.folder(), "` gives `", name, "`"),
                "export the bundle again");
  }

  void run_segment(size_t index) {
    const ListedSegment& segment = bundle_.manifest().segments[index];
    std::vector<std::vector<Tensor>> outputs(segment.outputs.size());
    for (int32_t item = 0; item < segment.repeat; ++item) {
      const std::vector<Tensor> inputs = mapped(segment.inputs, [&](const std::string& name) {
        return tensor(name).item(item, segment.repeat);
      });
      const bool is_simulated = simulator_ != nullptr && segment.device == Device::npu;
      const std::vector<Tensor> own =
          is_simulated ? simulated(index, inputs, item) : computed(index, inputs);
      if (findings_) return;
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i].push_back(own[i]);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      tensors_.insert_or_assign(segment.outputs[i], stacked(outputs[i]));
    }
  }

  std::vector<Tensor> computed(size_t index, std::span<const Tensor> inputs) {
    if (!sessions_[index]) sessions_[index].emplace(bundle_.part(index), threads_);
    sessions_[index]->run(inputs, true);
    return mapped(sessions_[index]->outputs(), [](ConstView view) { return Tensor(view); });
  }

  /// An image is made from the model's input, as an application would make it.
  Tensor for_the_chip(const Tensor& in_file, const DeviceTensor& input, int32_t item) const {
    if (!input.image) return to_device(in_file, input);
    const std::vector<Port>& ports = bundle_.manifest().description.inputs;
    const auto port = std::ranges::find(ports, input.image->input, &Port::name);
    require(port != ports.end() && port->preprocessing && item < port->items,
            "the manifest has no preprocessing for `", input.image->input, "`");
    return frame_for(tensor(port->name).item(item, port->items), *port, input);
  }

  std::vector<Tensor> simulated(size_t index, std::vector<Tensor> inputs, int32_t item) try {
    const ListedSegment& segment = bundle_.manifest().segments[index];
    const DeviceIo& io = segment.device_io;
    for (size_t i = 0; i < inputs.size(); ++i)
      inputs[i] = for_the_chip(inputs[i], io.inputs[i], item);
    std::vector<Tensor> outputs = simulator_->simulate(segment.stem(), inputs);
    if (const auto read = bundle_.chip().vendor->read_findings; io.nms) {
      Reporter unheard;
      if (read != nullptr) findings_ = read(Dumps(outputs), bundle_.description(), unheard);
      require(findings_.has_value(), "what its NMS gives is in no form that Edgewise knows");
      return {};
    }
    require(outputs.size() == io.outputs.size(), "it gives ", counted(outputs.size(), "output"),
            ", where the manifest has ", io.outputs.size());
    const Graph& part = bundle_.part(index).model().graph;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Type& type = part.type(part.outputs[i]);
      outputs[i] = from_device(outputs[i].converted(DType::float32), io.outputs[i], type.shape)
                       .converted(type.dtype);
    }
    return outputs;
  } catch (const Invalid& cause) {
    fail_in_the_simulator(*bundle_.chip().toolchain, cause);
  }

  const BundleFile& bundle_;
  const Graph& shell_;
  Script* simulator_;
  int threads_;
  std::vector<std::optional<Session>> sessions_;
  std::map<std::string, Tensor> tensors_;
  std::optional<Findings> findings_;
};

}  // namespace

std::unique_ptr<Executor> make_chain(const BundleFile& bundle, const Graph& shell,
                                     Script* simulator, int threads) {
  return std::make_unique<SegmentChain>(bundle, shell, simulator, threads);
}

void fail_in_the_simulator(const Toolchain& toolchain, const Invalid& cause) {
  throw Error("simulator-failed"_code,
              cat("the simulator of ", toolchain.name, " failed: ", cause.what()),
              "build the bundle again with `edgewise build`; --device cpu needs no simulator");
}

}  // namespace edgewise
