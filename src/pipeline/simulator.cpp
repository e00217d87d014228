#include "pipeline/simulator.h"

#include "device/image_feed.h"

namespace edgewise {
namespace {

struct SimulatedModel final : NpuModel {
  SimulatedModel(const ListedSegment& segment, const Description& description, const Chip& chip,
                 std::shared_ptr<Script> script)
      : segment(segment), description(description), chip(chip), script(std::move(script)) {
    runtime = cat("the simulator of ", chip.toolchain->name);
    contexts = 1;
  }

  std::unique_ptr<NpuContext> make_context() override;

  const ListedSegment& segment;
  const Description& description;
  const Chip& chip;
  std::shared_ptr<Script> script;
};

/// Where a frame's shape is not that of its bytes, as for NV12, they have one axis.
Type type_in_the_simulator(const DeviceTensor& input) {
  if (!input.image) return Type::float32(input.shape);
  const int64_t bytes = camera_of(input).frame_bytes();
  Shape shape = input.shape;
  shape[0] = 1;
  return {enum_named<DType>(input.dtype) == DType::int8 ? DType::int8 : DType::uint8,
          shape.product() == bytes ? shape : Shape{bytes},
          {}};
}

class SimulatedContext final : public NpuContext {
 public:
  explicit SimulatedContext(const SimulatedModel& model)
      : model_(model), io_(model.segment.device_io) {
    const auto add = [](std::vector<Tensor>& tensors, const Type& type) {
      NativeTensor native = NativeTensor::dense(
          type.dtype == DType::float32 ? Element::float32 : Element::uint8, type.shape);
      native.data = tensors.emplace_back(type).mutable_view().data();
      return native;
    };
    for (const DeviceTensor& input : io_.inputs) {
      inputs.push_back({add(given_, type_in_the_simulator(input))});
    }
    for (size_t i = 0; i < io_.outputs.size() && !io_.nms; ++i) {
      outputs.push_back(add(taken_, Type::float32(io_.outputs[i].shape)));
    }
  }

  void run() override try {
    std::vector<Tensor> given = given_;
    for (size_t i = 0; i < given.size(); ++i) {
      const DeviceTensor& input = io_.inputs[i];
      if (!input.image) {
        given[i] = given[i].converted(enum_named<DType>(input.dtype).value_or(DType::float32));
      }
    }
    const std::vector<Tensor> results = model_.script->simulate(model_.segment.stem(), given);
    if (io_.nms) return read_findings(results);
    require(results.size() == taken_.size(), "it gives ", counted(results.size(), "output"),
            ", where the manifest has ", taken_.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor values = results[i].converted(DType::float32);
      const Shape& shape = taken_[i].shape();
      // It may leave out the chip's own batch.
      require(values.elements() == shape.product() ||
                  (shape.rank() > 0 && values.elements() * shape[0] == shape.product()),
              "it gives `", io_.outputs[i].name, "` the shape ", values.shape(),
              ", where the manifest has ", shape);
      std::ranges::copy(values.values<float>(), taken_[i].mutable_view().as<float>());
    }
  } catch (const Invalid& cause) {
    fail_in_the_simulator(*model_.chip.toolchain, cause);
  }

  std::optional<Findings> findings() const override { return findings_; }

 private:
  void read_findings(std::span<const Tensor> results) {
    Reporter unheard;
    const auto read = model_.chip.vendor->read_findings;
    if (read != nullptr) findings_ = read(Dumps(results), model_.description, unheard);
    require(findings_.has_value(), "what its NMS gives is in no form that Edgewise knows");
  }

  const SimulatedModel& model_;
  const DeviceIo& io_;
  std::vector<Tensor> given_;
  std::vector<Tensor> taken_;
  std::optional<Findings> findings_;
};

std::unique_ptr<NpuContext> SimulatedModel::make_context() {
  return std::make_unique<SimulatedContext>(*this);
}

}  // namespace

Npus simulated_npus(const RunnableBundle& bundle, const Chip& chip,
                    const std::shared_ptr<Script>& script) {
  return mapped(bundle.manifest().segments, [&](const ListedSegment& segment) {
    return segment.device == Device::host
               ? std::shared_ptr<NpuModel>()
               : std::make_shared<SimulatedModel>(segment, bundle.description(), chip, script);
  });
}

void fail_in_the_simulator(const Toolchain& toolchain, const Invalid& cause) {
  throw Error("simulator-failed"_code,
              cat("the simulator of ", toolchain.name, " failed: ", cause.what()),
              "build the bundle again with `edgewise build`; --device cpu needs no simulator");
}

}  // namespace edgewise
