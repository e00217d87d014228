#include "commands/decode.h"

#include "data/annotation.h"
#include "data/image_file.h"
#include "targets/manifest.h"
#include "tasks/list.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

struct Expectation {
  Description description;
  std::vector<Wanted> tensors;  ///< What its decoders read.
};

Expectation expect(const ModelOptions& options, Reporter& reporter) {
  Expectation expected;
  auto& [description, tensors] = expected;
  std::optional<Manifest> manifest = read_manifest(options.file);
  if (manifest) {
    description = std::move(manifest->description);
    apply_flags(description, options, reporter);
    for (size_t i = 0; i < manifest->heads.size(); ++i) {
      tensors.push_back({manifest->heads[i], manifest->head_shapes[i]});
    }
    task_of(description).describe_heads(description, tensors);
  } else {
    const ModelFile file(options, reporter);
    description = file.description();
    tensors = wanted_heads(file.at(file.first_stage()));
  }
  if (description.decoders.empty()) {
    throw Error("head-not-recognised"_code,
                cat("no decoder is known for the outputs of `", options.file, "`"),
                "for a detector without its tail, give --decoder");
  }
  // A chip runs a batch item by item.
  for (Wanted& head : tensors) head.shape = one_of(description.batch(), head.shape);
  for (const Port& output : description.decoded_outputs()) {
    tensors.push_back({output.name, output.shape});
    if (output.levels) tensors.back().scale = dump_scale(*output.levels);
  }
  std::vector<DeviceTensor> device_outputs;
  for (size_t i = 0; manifest && i < manifest->segments.size(); ++i) {
    append(device_outputs, manifest->segments[i].device_io.outputs);
  }
  for (const DeviceTensor& given : device_outputs) {
    for (Wanted& wanted : tensors) {
      if (wanted.name != given.name && description.heads_suffice()) continue;
      wanted.layout = given.layout;
      if (given.quantization) wanted.scale = dump_scale(*given.quantization);
    }
  }
  return expected;
}

std::optional<Placement> placement_of(std::optional<ImageSize> size, const Port& port,
                                      Reporter& reporter) {
  if (!size && port.camera) size = {port.camera->width, port.camera->height};
  if (!size) {
    reporter.note("tensor-inferred"_code, "positions are in the pixels of the model's input",
                  "--picture or --picture-size puts them in the image's");
    return std::nullopt;
  }
  if (!port.preprocessing) {
    throw Error("recipe-unknown"_code, "the model does not say how images were resized for it",
                "set it with --resize");
  }
  return place(*size, port);
}

Findings findings_in(const Dumps& dumps, const Expectation& expected, const DecodeOptions& options,
                     const std::optional<Placement>& placement, Reporter& reporter) {
  const auto& [description, tensors] = expected;
  for (const Vendor& vendor : all_vendors()) {
    if (vendor.read_findings == nullptr) continue;
    std::optional<Findings> findings = vendor.read_findings(dumps, description, reporter);
    if (!findings) continue;
    narrow(*findings, options, placement);
    return std::move(*findings);
  }
  return task_of(description)
      .decode_dumps(dumps, tensors, description, options, placement, reporter);
}

}  // namespace

RunResult decode_dumps(const DecodeDumpsOptions& options, ResultSink deliver, Reporter& reporter) {
  if ((options.output && !options.image) || (options.image && options.image_size)) {
    throw Error("usage"_code, "-o needs --picture, which takes the place of --picture-size",
                "give the image that the board ran on");
  }
  const Expectation expected = expect(options.model, reporter);
  const Description& description = expected.description;
  const DecodeOptions decode = task_of(description).decoding(options.decode, description);
  const Dumps dumps(options.dumps, options.storage);
  std::optional<Image> image;
  if (options.image) image = read_image(*options.image);

  std::optional<Placement> placement;
  if (description.heads_suffice()) {
    placement =
        placement_of(image ? image->size() : options.image_size, description.inputs[0], reporter);
  }
  Findings findings = findings_in(dumps, expected, decode, placement, reporter);

  const Path input = options.image.value_or(options.dumps.front());
  OutputFiles files({input});
  if (options.output) {
    for (const auto& [ending, bytes] : files_of(findings, std::move(image), description)) {
      files.add(*options.output / cat(input.stem(), ending), bytes);
    }
  }
  deliver({input, std::move(findings)}, description);
  return {files.commit(reporter)};
}

}  // namespace edgewise
