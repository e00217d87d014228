#include "targets/bundle.h"

#include <embedded/toolchains_edgewise_driver_py.h>

#include "base/checksum.h"
#include "compile/compile.h"
#include "device/self_test.h"
#include "formats/json.h"
#include "runtime/model_file.h"
#include "targets/device_form.h"
#include "targets/user_config.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

bool has_port(std::span<const Port> ports, const std::string& name) {
  return std::ranges::count(ports, name, &Port::name) > 0;
}

/// Whether the piece needs the tensor from the host, and does not make it from an image itself.
bool needs(const Piece& piece, const std::string& name) {
  const std::vector<DeviceTensor>& inputs = piece.device_io.inputs;
  const auto is_image = [&](const DeviceTensor& input) {
    return input.name == name && input.image;
  };
  return has_port(piece.model.description.inputs, name) && std::ranges::none_of(inputs, is_image);
}

std::string host_file(const Piece& piece) { return piece.stem + ".onnx"; }

/// As bytes where it is an image, which is a quarter of the size.
Tensor as_held_out(const Tensor& input, const Port& port) {
  if (!port.preprocessing || input.type().dtype != DType::float32) return input;
  Tensor pixels = pixels_behind(input, port);
  for (float& value : pixels.mutable_values<float>()) {
    const float byte = std::clamp(std::rint(value), 0.0F, 255.0F);
    if (!(std::abs(value - byte) < 1e-3F)) return input;
    value = byte;
  }
  return pixels.converted(DType::uint8);
}

/// The user's node behind each node and tensor of a file, for the messages of a vendor's tool.
Document sources_json(const Graph& graph, const OnnxFile& file) {
  std::map<std::string, Document> sources;
  for (const auto& [source, node] : file.nodes) {
    if (source == node || !sources.contains(node)) sources[node] = Document(source);
  }
  for (const Node& node : graph.nodes) {
    const std::string& tensor = file.tensors[node.output];
    if (tensor.empty() || node.origin.sources.empty()) continue;
    sources.emplace(tensor, Document(node.origin.sources.back()));
  }
  return Document(Document::Map(sources.begin(), sources.end()));
}

}  // namespace

Bundle::Bundle(Model model, BundleOptions options, EarlierBundle earlier, OutputFiles& files)
    : options_(options),
      description_(model.description),
      files_(files),
      earlier_(std::move(earlier)) {
  if (const auto prepare = options_.target.chip->vendor->prepare) prepare(model.graph);
  input_types_ = mapped(model.graph.inputs, [&](ValueId id) { return model.graph.type(id); });
  chain_ = split_into_pieces(std::move(model));
  if (options_.samples != nullptr && !takes_integers()) {
    samples_.emplace(chain_, *options_.samples, options_.threads);
  }
  if (!options_.takes_tensors) return;
  for (Piece* piece : npu_pieces()) {
    for (DeviceTensor& input : piece->device_io.inputs) input.image.reset();
  }
}

const Camera* Bundle::camera_for(const DeviceImage& image) const {
  for (const Port& port : description_.inputs) {
    if (port.name == image.input && port.camera) return &*port.camera;
  }
  return nullptr;
}

std::vector<Piece*> Bundle::npu_pieces() {
  std::vector<Piece*> pieces;
  for (Piece& piece : chain_.pieces) {
    if (piece.segment.device == Device::npu) pieces.push_back(&piece);
  }
  return pieces;
}

void Bundle::add(const std::string& name, std::string_view bytes) {
  stream(name, [&](Sink sink) { sink(bytes); });
}

void Bundle::stream(const std::string& name, FunctionRef<void(Sink)> write) {
  files_.check(earlier_.folder() / name);
  if (is_there(earlier_.folder() / name) && !earlier_.has(name) &&
      !stamp_on(earlier_.folder() / name)) {
    throw Error("cannot-write"_code,
                cat("the bundle would replace `", earlier_.folder() / name,
                    "`, which is not part of an earlier bundle"),
                "give the bundle a folder of its own with -o, or move that file");
  }
  uint32_t checksum = 0;
  files_.stream(earlier_.folder() / name, [&](Sink sink) {
    write([&](std::string_view bytes) {
      checksum = crc32(bytes, checksum);
      sink(bytes);
    });
  });
  if (name != manifest_name) checksums_[name] = checksum;
  names_.push_back(name);
}

std::multimap<std::string, std::string> Bundle::add_onnx(Piece& piece, int64_t opset) {
  OnnxFile file = write_onnx(piece.model, {opset, options_.source});
  add(piece.file = piece.stem + ".onnx", file.bytes);
  add(piece.stem + std::string(sources_ending), to_json(sources_json(piece.model.graph, file)));
  if (options_.scales != nullptr) {
    const Model scaled = with_our_weights(piece, *options_.scales);
    const OnnxFile own = write_onnx(scaled, {opset, options_.source});
    add(piece.stem + "_scaled.onnx", own.bytes);
    add(piece.stem + std::string(scales_ending),
        to_json(scales_json(piece, *options_.scales, scaled.graph, own.tensors), 1));
  }
  return std::move(file.nodes);
}

size_t Bundle::sample_count(const Piece& piece) const {
  if (!samples_ || !piece.first_feed) return 0;
  return options_.samples->size() * piece.segment.repeat;
}

void Bundle::for_each_sample(const Piece& piece,
                             FunctionRef<void(size_t index, std::span<const Tensor>)> visit) const {
  if (sample_count(piece) == 0) return;
  const int32_t items = piece.segment.repeat;
  samples_.value().for_each(piece, [&](size_t index, std::span<const Tensor> whole) {
    for (int32_t item = 0; item < items; ++item) {
      std::vector<Tensor> own(whole.begin(), whole.end());
      for (Tensor& tensor : own) tensor = tensor.item(item, items);
      visit(index * items + item, own);
    }
  });
}

void Bundle::replace_tail(Piece& piece) {
  for (const Piece* later = &piece + 1; later != chain_.pieces.data() + chain_.pieces.size();
       ++later) {
    if (later->segment.device == Device::host) {
      piece.device_io.replaces.push_back(host_file(*later));
    }
  }
}

bool Bundle::ends_in_heads(const Piece& piece) const {
  const auto gives = [&](const std::string& head) {
    return has_port(piece.model.description.outputs, head);
  };
  return !heads().empty() && std::all_of(heads().begin(), heads().end(), gives) &&
         std::all_of(&piece + 1, chain_.pieces.data() + chain_.pieces.size(),
                     [](const Piece& later) { return later.segment.device == Device::host; });
}

void Bundle::replace_leads() {
  for (const Piece& lead : chain_.pieces) {
    const std::vector<Port>& outputs = lead.model.description.outputs;
    const auto is_needed = [&](const Port& output) {
      return has_port(description_.outputs, output.name) || contains(heads(), output.name) ||
             std::ranges::any_of(chain_.pieces,
                                 [&](const Piece& piece) { return needs(piece, output.name); });
    };
    if (lead.segment.device == Device::npu || std::ranges::any_of(outputs, is_needed)) {
      continue;
    }
    for (Piece* piece : npu_pieces()) {
      const auto is_read = [&](const Port& output) {
        return has_port(piece->model.description.inputs, output.name);
      };
      std::vector<std::string>& replaces = piece->device_io.replaces;
      if (std::ranges::any_of(outputs, is_read) && !contains(replaces, lead.file)) {
        replaces.insert(replaces.begin(), lead.file);
      }
    }
  }
}

void Bundle::add_runtime_file(Piece& piece, Reporter& reporter) {
  const auto& [description, graph] = piece.model;
  if (has_undefined(graph) ||
      (description.epilogue && !description.epilogue->still_undefined().empty())) {
    return reporter.warn(
        "bundle-incomplete"_code,
        cat("`", piece.file, "` has an operator with no definition, so no .ewm is compiled for it"),
        "run that file in a runtime that has the operator");
  }
  add(*(piece.runtime_file = piece.stem + ".ewm"),
      write_compiled_model({description, compile(graph)}));
}

void Bundle::add_self_test() {
  const std::vector<Tensor> first =
      options_.samples != nullptr ? options_.samples->load(0).inputs : std::vector<Tensor>();
  for (size_t i = 0; i < input_types_.size(); ++i) {
    const Tensor input = synthetic_input(description_.inputs[i], input_types_[i],
                                         first.empty() ? nullptr : &first[i]);
    add(self_test_input(i), to_npy(input.view()));
  }
}

void Bundle::warn_of_gaps(Reporter& reporter) {
  for (const Port& port : description_.inputs) {
    const bool is_configured =
        options_.config != nullptr && options_.config->describes_input(port.name);
    if (!port.layout || port.preprocessing || takes_integers() || is_configured) continue;
    reporter.warn("bundle-incomplete"_code,
                  cat("the preprocessing of `", port.name,
                      "` is unknown, so the chip will take it as a tensor, not as pixels"),
                  "set it with --color, --mean, --std and --resize");
  }
  std::vector<std::string> uncalibrated;
  for (const Piece* piece : npu_pieces()) {
    const auto& values = piece->model.graph.values;
    const auto has_scale = [](const Value& value) { return value.type.is_quantized(); };
    if (takes_integers() ? std::ranges::none_of(values, has_scale) : sample_count(*piece) == 0) {
      uncalibrated.push_back(piece->stem);
    }
  }
  if (uncalibrated.empty()) return;
  reporter.warn(
      "bundle-incomplete"_code,
      cat(takes_integers() ? "there are no scales for " : "there is no calibration data for ",
          join(uncalibrated), ", so the vendor's compiler cannot build it for use"),
      options_.samples == nullptr
          ? "export again with --calib, and with the preprocessing for images"
          : "an operator with no definition comes before it; supply that data yourself");
}

void Bundle::warn_of_other_formats(Reporter& reporter) {
  for (const Port& port : description_.inputs) {
    if (!port.camera) continue;
    const Camera& camera = *port.camera;
    const auto takes_it = [&](const DeviceTensor& input) {
      return input.image && input.image->input == port.name &&
             input.image->format == camera.format &&
             input.image->range.value_or(camera.range) == camera.range &&
             (!camera.may_be_planar() || input.layout == camera.layout);
    };
    const auto has_it = [&](const Piece& piece) {
      return std::ranges::any_of(piece.device_io.inputs, takes_it);
    };
    if (std::ranges::any_of(chain_.pieces, has_it)) continue;
    reporter.warn("bundle-choice"_code,
                  cat(options_.target.name(), " will not take `", port.name, "` as ",
                      camera.flags(), " says"),
                  "convert frames to what `device_io` in manifest.json states");
  }
}

void Bundle::pack(Reporter& reporter) {
  if (npu_pieces().empty()) {
    reporter.warn("bundle-incomplete"_code,
                  cat("no part of the model runs on ", options_.target.name()),
                  "`check` says why; the bundle has only host segments");
  } else {
    warn_of_gaps(reporter);
    options_.target.chip->vendor->pack(*this, reporter);
    warn_of_other_formats(reporter);
    add(std::string(script_name), options_.target.chip->toolchain->script);
    add(std::string(driver_name), embedded::toolchains_edgewise_driver_py);
  }
  for (Piece& piece : chain_.pieces) {
    if (piece.segment.device == Device::host) {
      add(piece.file = host_file(piece), write_onnx(piece.model, {{}, options_.source}).bytes);
    }
    add_runtime_file(piece, reporter);
  }
  add_self_test();
  replace_leads();
  if (!description_.decoders.empty()) {
    Model decoder = decoder_of(description_, chain_);
    decoder.graph = compile(decoder.graph);
    add(std::string(decoder_name), write_compiled_model(decoder));
  }
}

std::vector<Tensor> Bundle::as_seen(std::vector<Tensor> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = description_.inputs[i];
    for (const Piece& piece : chain_.pieces) {
      for (const DeviceTensor& input : piece.device_io.inputs) {
        if (!input.image || input.image->input != port.name) continue;
        inputs[i] = as_the_chip_sees(inputs[i], port, input);
      }
    }
  }
  return inputs;
}

void Bundle::hold_out(std::span<const std::vector<Tensor>> samples, const Fidelity& estimate) {
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    for (size_t i = 0; i < samples[sample].size(); ++i) {
      add(held_out_name(sample, i),
          to_npy(as_held_out(samples[sample][i], description_.inputs[i]).view()));
    }
  }
  estimate_ = estimate;
}

void Bundle::finish() {
  add("README.md", readme_of(options_.target, chain_, instructions));
  add(std::string(manifest_name),
      to_json(manifest_of(options_.target, description_, chain_, estimate_, names_, checksums_),
              1) +
          "\n");
  earlier_.outdate(files_, checksums_);
}

Tensor pixels_of(const Tensor& tensor, Layout layout, const DeviceImage& image) {
  const int64_t run = layout == Layout::nchw ? tensor.shape().part(2, 4).product() : 1;
  Tensor pixels(tensor.view());
  int64_t index = 0;
  for (float& value : pixels.mutable_values<float>()) {
    const size_t channel = index++ / run % image.mean.size();
    value = value * image.deviation[channel] + image.mean[channel];
    // Takes the noise of float arithmetic off what was a whole number.
    if (std::abs(value - std::rint(value)) < 1e-3F) value = std::rint(value) + 0.0F;
  }
  return pixels;
}

}  // namespace edgewise
