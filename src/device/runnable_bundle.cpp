#include "device/runnable_bundle.h"

#include "base/json.h"
#include "base/reflect.h"
#include "device/chain.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

Document json_in(const Path& file) {
  return is_file(file) ? from_own_json(read_file(file)) : Document(Document::Map{});
}

Model runtime_part(const Path& folder, const ListedSegment& segment) {
  if (!segment.runtime_file) {
    throw Error("bundle-incomplete"_code,
                cat("`", folder / segment.file, "` has no twin that the board's runtime can run"),
                segment.device == Device::npu
                    ? "export the bundle again, or use the full program `edgewise`"
                    : "export the bundle again, with the --plugin that defines its operators");
  }
  const Path file = folder / *segment.runtime_file;
  require_existing(file);
  std::optional<CompiledModel> model = open_compiled_model(file);
  require(model.has_value(), "`", *segment.runtime_file, "` is not a compiled model");
  return std::move(*model);
}

/// The one that its record names. Without a record, the compiler has been run by hand.
std::optional<Path> compiled_file(const Path& folder, const Document& record,
                                  const std::string& stem, std::string_view ending, bool is_alone) {
  if (record.find("files") != nullptr) {
    for (const Path name : read_field<std::vector<std::string>>(record, "files")) {
      if (name.extension() == ending) return folder / name.filename();
    }
  }
  std::vector<Path> found;
  std::error_code ignored;
  for (const Path& path : std::filesystem::directory_iterator(folder, ignored)) {
    if (path.extension() != ending) continue;
    if (path.stem().string().ends_with(stem)) return path;
    found.push_back(path);
  }
  return is_alone && found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::vector<std::vector<std::string>> aliases_of(std::span<const DeviceTensor> tensors,
                                                 const Document* streams, const Document& sources) {
  return mapped(tensors, [&](const DeviceTensor& tensor) {
    std::vector<std::string> names;
    for (const Document* known : {streams, &sources}) {
      const Document* name = known != nullptr ? known->find(tensor.name) : nullptr;
      if (name != nullptr) names.push_back(name->as<std::string>());
    }
    names.push_back(tensor.name);
    return names;
  });
}

bool is_for_the_npu(const ListedSegment& segment) { return segment.device == Device::npu; }

}  // namespace

RunnableBundle::RunnableBundle(const Path& folder)
    : RunnableBundle(
          folder,
          manifest_in(folder / manifest_name, [&] { return json_in(folder / manifest_name); }),
          [folder = absolute(folder)](const ListedSegment& segment) {
            return runtime_part(folder, segment);
          }) {}

RunnableBundle::RunnableBundle(Path folder, Manifest manifest, PartLoader load_part)
    : folder_(std::move(folder)),
      manifest_(std::move(manifest)),
      load_part_(std::move(load_part)),
      parts_(manifest_.segments.size()) {
  try {
    learn_types();
    add_file_layouts();
    make_shell();
  } catch (const Invalid& cause) {
    fail_as_damaged(cause.what());
  }
}

void RunnableBundle::fail_as_damaged(std::string_view cause) const {
  throw Error("file-damaged"_code, cat("the bundle `", folder_, "` is damaged: ", cause),
              "copy it again, or export it again");
}

const Program& RunnableBundle::part(size_t segment) const try {
  const std::lock_guard lock(mutex_);
  if (parts_[segment]) return *parts_[segment];
  const ListedSegment& listed = manifest_.segments[segment];
  Model model = load_part_(listed);
  require(model.graph.inputs.size() == listed.inputs.size() &&
              model.description.outputs.size() == listed.outputs.size(),
          "`", listed.runtime_file.value_or(listed.file),
          "` is not the segment that the manifest lists");
  return *(parts_[segment] = std::make_unique<Program>(std::move(model)));
} catch (const Invalid& cause) {
  fail_as_damaged(cause.what());
}

const Type* RunnableBundle::type_of(const std::string& tensor) const {
  const auto found = types_.find(tensor);
  return found != types_.end() ? &found->second : nullptr;
}

void RunnableBundle::learn_types() {
  const Description& model = manifest_.description;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const ListedSegment& segment = manifest_.segments[index];
    // The manifest has the file's own types, some of which graphs widen.
    const bool reads_integers = std::ranges::any_of(model.inputs, [&](const Port& port) {
      return port.dtype != name_of(DType::float32) && !types_.contains(port.name) &&
             contains(segment.inputs, port.name);
    });
    if (is_for_the_npu(segment) && !reads_integers) continue;
    const auto& [description, graph] = part(index).model();
    const auto learn = [&](const std::string& name, Type type) {
      if (type.shape.rank() > 0) type.shape[0] *= segment.repeat;
      types_.emplace(name, std::move(type));
    };
    for (size_t i = 0; i < segment.inputs.size(); ++i) {
      learn(segment.inputs[i], graph.type(graph.inputs[i]));
    }
    for (size_t i = 0; i < segment.outputs.size() && !description.epilogue; ++i) {
      learn(segment.outputs[i], graph.type(graph.outputs[i]));
    }
  }
  for (size_t i = 0; i < manifest_.heads.size(); ++i) {
    types_.emplace(manifest_.heads[i], Type::float32(manifest_.head_shapes[i]));
  }
  for (const std::vector<Port>* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) {
      types_.emplace(port.name, Type{enum_named<DType>(port.dtype).value_or(DType::float32),
                                     port.varies ? Shape{0} : port.shape,
                                     {}});
    }
  }
}

/// The first release did not state them. Only its TFLite files have the chip's order of axes.
void RunnableBundle::add_file_layouts() {
  for (ListedSegment& segment : manifest_.segments) {
    for (auto* tensors : {&segment.device_io.inputs, &segment.device_io.outputs}) {
      for (DeviceTensor& tensor : *tensors) {
        if (tensor.layout != Layout::nhwc || tensor.file_layout) continue;
        const Type* known = type_of(tensor.name);
        const bool is_turned =
            known == nullptr ||
            (known->shape.rank() == 4 &&
             known->shape.part(1, 4) == permute(tensor.shape, nhwc_to_nchw()).part(1, 4));
        tensor.file_layout =
            is_turned && !segment.file.ends_with(".tflite") ? Layout::nchw : Layout::nhwc;
      }
    }
  }
}

void RunnableBundle::make_shell() {
  Description& description = shell_.description = manifest_.description;
  // It has what the manifest lacks: the camera, and how items are batched.
  if (const std::optional<CompiledModel> decoder = open_compiled_model(folder_ / decoder_name)) {
    const std::vector<Port>& ports = decoder->description.inputs;
    for (size_t i = 0; i < std::min(description.inputs.size(), ports.size()); ++i) {
      description.inputs[i].camera = ports[i].camera;
    }
    description.views = decoder->description.views;
  }
  Graph& graph = shell_.graph;
  const auto add = [&](const std::string& name, const Shape& shape) {
    const Type type{types_.at(name).dtype, shape.contains(-1) ? Shape{0} : shape, {}};
    graph.values.push_back({name, type, {}, {}, {}});
    return static_cast<ValueId>(graph.values.size() - 1);
  };
  for (const Port& port : description.inputs) graph.inputs.push_back(add(port.name, port.shape));
  for (size_t i = 0; i < manifest_.heads.size(); ++i) {
    graph.heads.push_back(add(manifest_.heads[i], manifest_.head_shapes[i]));
  }
  for (const Port& port : description.outputs) graph.outputs.push_back(add(port.name, port.shape));
}

bool RunnableBundle::shows_tensors() const {
  return std::ranges::none_of(manifest_.segments, [](const ListedSegment& segment) {
    return segment.device_io.nms ||
           std::ranges::any_of(segment.device_io.outputs, [](const DeviceTensor& output) {
             return output.activation.value_or("sigmoid") != "sigmoid";
           });
  });
}

Path RunnableBundle::compiled_folder() const {
  const Driver* driver = driver_for(manifest_.arch);
  return driver != nullptr ? folder_ / driver->folder : Path();
}

CompiledSegment RunnableBundle::compiled(const ListedSegment& segment, const Driver& driver) const {
  const std::string stem = segment.stem();
  const Document record = json_in(compiled_folder() / cat(stem, record_ending));
  const std::optional<Path> file =
      compiled_file(compiled_folder(), record, stem, driver.ending,
                    std::ranges::count_if(manifest_.segments, is_for_the_npu) == 1);
  if (!file || !is_file(*file)) {
    throw Error("bundle-incomplete"_code,
                cat("`", folder_, "` has not been built: there is no `",
                    file.value_or(compiled_folder() / cat(stem, driver.ending)), "`"),
                "run `edgewise build` on it where the vendor's compiler is, and copy the whole "
                "folder; --device cpu needs no build");
  }
  const Document sources = json_in(folder_ / cat(stem, sources_ending));
  const Document* streams = record.find("streams");
  CompiledSegment result{*file,
                         manifest_.arch,
                         segment.device_io,
                         {},
                         aliases_of(segment.device_io.inputs, streams, sources),
                         aliases_of(segment.device_io.outputs, streams, sources),
                         description().classes(),
                         {}};
  if (record.find("version") != nullptr) {
    result.compiler_version = read_field<std::optional<std::string>>(record, "version");
  }
  if (const Port& port = description().inputs[0]; port.map_layout()) {
    result.image = {port.image_size()[2], port.image_size()[1]};
  }
  return result;
}

Npus RunnableBundle::load_npus() const try {
  const Driver* driver = driver_for(manifest_.arch);
  if (driver == nullptr) {
    throw Error("device-missing"_code, cat("Edgewise has no driver for ", manifest_.arch),
                "run the compiled files in the vendor's own runtime, or give --device cpu");
  }
  Npus npus(parts_.size());
  for (size_t index = 0; index < npus.size(); ++index) {
    if (!is_for_the_npu(manifest_.segments[index])) continue;
    npus[index] = driver->load(compiled(manifest_.segments[index], *driver));
    npus[index]->make_context();  // Which checks every tensor.
  }
  return npus;
} catch (const Invalid& cause) {
  fail_as_damaged(cause.what());
}

Model RunnableBundle::shell_on(const Npus& npus) const {
  Model model = shell_;
  for (size_t index = 0; index < npus.size(); ++index) {
    if (!npus[index] || !manifest_.segments[index].device_io.nms) continue;
    model.graph.heads.clear();
    model.graph.outputs.clear();
  }
  return model;
}

Program::ExecutorMaker RunnableBundle::chain_maker(Npus npus) const {
  npus.resize(parts_.size());
  for (size_t index = 0; index < npus.size(); ++index) {
    if (!npus[index]) part(index);  // So that a fault shows now.
  }
  return [this, npus = std::move(npus)](int threads) {
    return std::make_unique<SegmentChain>(*this, npus, threads);
  };
}

bool has_chip_for(const Manifest& manifest) {
  const Driver* driver = driver_for(manifest.arch);
  return driver != nullptr && std::ranges::any_of(manifest.segments, is_for_the_npu) &&
         driver->is_present();
}

std::string device_line(RunDevice device, std::string_view runtime) {
  const bool names_it = device == RunDevice::npu && !runtime.empty();
  return cat("Device: ", device, names_it ? cat(" (", printable(runtime), ")") : "", "\n");
}

std::string runtime_of(const Npus& npus) {
  const auto first = std::ranges::find_if(npus, [](const auto& npu) { return npu != nullptr; });
  return first != npus.end() ? (*first)->runtime : "";
}

}  // namespace edgewise
