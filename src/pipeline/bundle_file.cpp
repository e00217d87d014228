#include "pipeline/bundle_file.h"

#include "pipeline/chain.h"
#include "runtime/model_file.h"
#include "targets/device_form.h"
#include "tensor/npy.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_as_damaged(const Path& folder, std::string_view cause) {
  throw Error("file-damaged"_code, cat("the bundle `", folder, "` is damaged: ", cause),
              "copy it again, or export it again");
}

/// The first release did not state them. Only its TFLite files have the chip's order of axes.
void add_file_layouts(std::vector<DeviceTensor>& tensors, std::span<const Port> in_file,
                      const Chip& chip) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    DeviceTensor& tensor = tensors[i];
    if (tensor.layout != Layout::nhwc || tensor.file_layout) continue;
    const bool is_turned = chip.intake != Intake::integers &&
                           in_file[i].shape == permute(tensor.shape, nhwc_to_nchw());
    tensor.file_layout = is_turned ? Layout::nchw : Layout::nhwc;
  }
}

}  // namespace

std::optional<Path> bundle_at(const Path& path) {
  if (is_file(path / manifest_name)) return path;
  if (path.filename() != manifest_name || !is_file(path)) return std::nullopt;
  return path.has_parent_path() ? path.parent_path() : ".";
}

BundleFile::BundleFile(const ModelOptions& options, Reporter& reporter)
    : folder_(bundle_at(options.file).value()), manifest_(read_manifest(folder_).value()) {
  const ParseFlags& parse = options.parse;
  if (!parse.names.empty() || !parse.tensor_shapes.empty() || parse.decoder || !parse.cut ||
      !options.device.fit.is_default()) {
    throw Error("usage"_code,
                cat("`", folder_, "` is a bundle, so its shapes, cut and placement are fixed"),
                "give those flags to `convert` or `export`");
  }
  try {
    target_ = target_named(manifest_.arch);
    require(target_.chip != nullptr, "it is for no NPU");
    open_parts(options, reporter);
    make_shell();
  } catch (const Invalid& cause) {
    fail_as_damaged(folder_, cause.what());
  }
  if (options.device.target && options.device.target->chip != target_.chip) {
    throw Error("usage"_code, cat("`", folder_, "` is a bundle for ", target_.name()),
                "leave out --target");
  }
}

void BundleFile::open_parts(const ModelOptions& options, Reporter& reporter) {
  for (ListedSegment& segment : manifest_.segments) {
    ModelOptions own;
    own.file = folder_ / segment.runtime_file.value_or(segment.file);
    own.plugins = options.plugins;
    own.parse.cut = segment.runtime_file.has_value();
    own.parse.keep_outputs = !own.parse.cut;
    Reporter unheard;
    Model model = ModelFile(own, unheard).release(Stage::compiled);
    require(model.graph.inputs.size() == segment.inputs.size() &&
                model.description.outputs.size() == segment.outputs.size(),
            "`", own.file.filename(), "` is not the segment that the manifest lists");
    if (segment.device == Device::npu) {
      add_file_layouts(segment.device_io.inputs, model.description.inputs, chip());
      add_file_layouts(segment.device_io.outputs, model.description.outputs, chip());
    }
    parts_.push_back(std::make_unique<Runner>(std::move(model), Stage::compiled));
  }
  Description& description = shell_.description = manifest_.description;
  // It has what the manifest lacks: the camera, and how items are batched.
  if (const std::optional<Model> decoder = open_compiled_model(folder_ / decoder_name)) {
    const std::vector<Port>& ports = decoder->description.inputs;
    for (size_t i = 0; i < std::min(description.inputs.size(), ports.size()); ++i) {
      description.inputs[i].camera = ports[i].camera;
    }
    description.views = decoder->description.views;
  }
  apply_flags(description, options, reporter);
}

void BundleFile::make_shell() {
  auto& [description, graph] = shell_;
  std::map<std::string, DType> known;
  for (size_t index = parts_.size(); index-- > 0;) {
    const Graph& part = parts_[index]->model().graph;
    for (size_t i = 0; i < part.inputs.size(); ++i) {
      known[manifest_.segments[index].inputs[i]] = part.type(part.inputs[i]).dtype;
    }
  }
  const auto add = [&](const std::string& name, const Shape& shape) {
    const DType dtype = known.contains(name) ? known[name] : DType::float32;
    graph.values.push_back({name, {dtype, shape.contains(-1) ? Shape{0} : shape, {}}, {}, {}, {}});
    return static_cast<ValueId>(graph.values.size() - 1);
  };
  for (const Port& port : description.inputs) graph.inputs.push_back(add(port.name, port.shape));
  for (size_t i = 0; i < manifest_.heads.size(); ++i) {
    graph.heads.push_back(add(manifest_.heads[i], manifest_.head_shapes[i]));
  }
  for (const Port& port : description.outputs) graph.outputs.push_back(add(port.name, port.shape));
}

std::vector<std::string> BundleFile::npu_stems() const {
  std::vector<std::string> stems;
  for (const ListedSegment& segment : manifest_.segments) {
    if (segment.device == Device::npu) stems.push_back(segment.stem());
  }
  return stems;
}

std::vector<Path> BundleFile::paths() const {
  std::vector<Path> paths{folder_ / manifest_name};
  for (const ListedSegment& segment : manifest_.segments) paths.push_back(folder_ / segment.file);
  return paths;
}

std::vector<std::vector<Tensor>> BundleFile::held_out() const try {
  std::vector<std::vector<Tensor>> samples;
  while (manifest_.estimate && samples.size() < manifest_.estimate->samples) {
    std::vector<Tensor> inputs;
    for (const Port& port : manifest_.description.inputs) {
      const std::string name = held_out_name(samples.size(), inputs.size());
      const Type& type = shell_.graph.type(shell_.graph.inputs[inputs.size()]);
      Tensor tensor = from_npy(read_file(folder_ / name));
      require(tensor.shape() == type.shape, "`", name, "` does not have the input's shape");
      const bool is_pixels = port.preprocessing && tensor.type().dtype != type.dtype;
      inputs.push_back((is_pixels ? preprocessed(tensor, port) : tensor).converted(type.dtype));
    }
    samples.push_back(std::move(inputs));
  }
  return samples;
} catch (const Invalid& cause) {
  fail_as_damaged(folder_, cause.what());
}

bool BundleFile::shows_tensors() const {
  return std::ranges::none_of(manifest_.segments, [](const ListedSegment& segment) {
    return segment.device_io.nms ||
           std::ranges::any_of(segment.device_io.outputs, [](const DeviceTensor& output) {
             return output.activation.value_or("sigmoid") != "sigmoid";
           });
  });
}

std::unique_ptr<Runner> BundleFile::on_the_cpu() const {
  return std::make_unique<Runner>(
      shell_, [this](int threads) { return make_chain(*this, shell_.graph, nullptr, threads); });
}

std::unique_ptr<Runner> BundleFile::in_the_simulator(std::shared_ptr<Script> script) const {
  Model model = shell_;
  const auto decodes = [](const ListedSegment& segment) {
    return segment.device_io.nms.has_value();
  };
  if (std::ranges::any_of(manifest_.segments, decodes)) {
    model.graph.heads.clear();
    model.graph.outputs.clear();
  }
  return std::make_unique<Runner>(std::move(model),
                                  [this, script = std::move(script)](int threads) {
                                    return make_chain(*this, shell_.graph, script.get(), threads);
                                  });
}

std::optional<Error> BundleFile::simulator_obstacle(
    const std::optional<Environment>& environment) const {
  const Toolchain& toolchain = *chip().toolchain;
  if (!toolchain.has_simulator) {
    return Error("no-simulator"_code, cat(toolchain.name, " has no simulator"),
                 "--device cpu computes with the same integers");
  }
  if (!environment) {
    return Error("no-simulator"_code, cat("the toolchain ", toolchain.name, " is not installed"),
                 cat("run ", how_to_install(toolchain)));
  }
  for (const std::string& stem : npu_stems()) {
    if (is_file(compiled_folder() / cat(stem, record_ending))) continue;
    return Error("no-simulator"_code, cat("`", folder_, "` has not been built"),
                 "run `edgewise build` on it");
  }
  return std::nullopt;
}

std::unique_ptr<Runner> BundleFile::on(std::optional<RunDevice>& device, Reporter& reporter) const {
  if (device == RunDevice::cpu) return on_the_cpu();
  const Toolchain& toolchain = *chip().toolchain;
  const std::optional<Environment> environment = find_environment(toolchain);
  if (std::optional<Error> obstacle = simulator_obstacle(environment)) {
    if (device) throw std::move(*obstacle);
    reporter.note("no-simulator"_code,
                  cat(obstacle->what(), ", so the bundle runs on the CPU",
                      chip().intake == Intake::integers ? "" : ", in float"),
                  obstacle->diagnostics()[0].help);
    device = RunDevice::cpu;
    return on_the_cpu();
  }
  device = RunDevice::simulator;
  reporter.step(cat("starting the simulator of ", toolchain.name));
  try {
    return in_the_simulator(
        std::make_shared<Script>(toolchain, *environment, folder_, compiled_folder(), std::nullopt,
                                 std::span<const std::string>(), Path(), reporter));
  } catch (const Invalid& cause) {
    fail_in_the_simulator(toolchain, cause);
  }
}

}  // namespace edgewise
