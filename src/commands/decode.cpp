#include "commands/decode.h"

#include "data/annotate.h"
#include "data/picture_file.h"
#include "output/output_files.h"
#include "targets/manifest.h"
#include "tasks/detect/device_heads.h"
#include "vendors/hailo/boxes.h"

namespace edgewise {
namespace {

struct Expectation {
  Description description;
  std::vector<Wanted> tensors;  ///< A detector's heads, or a classifier's output.
};

Expectation expect(const ModelOptions& options, Reporter& reporter) {
  Expectation expected;
  auto& [description, tensors] = expected;
  std::optional<ManifestResults> manifest = read_manifest(options.file);
  if (manifest) {
    description = std::move(manifest->description);
    apply_flags(description, options, reporter);
    for (size_t i = 0; i < manifest->heads.size(); ++i) {
      tensors.push_back({manifest->heads[i], manifest->head_shapes[i]});
    }
    if (description.detector) mark_scores(*description.detector, tensors);
  } else {
    const ModelFile file(options, reporter);
    description = file.description();
    if (description.detector) tensors = wanted_heads(file.at(file.first_stage()));
  }
  if (description.classes() == 0) {
    throw Error("head-not-recognised"_code,
                cat("`", options.file, "` is neither a classifier nor a recognised detector"),
                "name the head of a detector without its tail with --decoder");
  }
  if (description.classifier) {
    const Port& output = description.outputs[0];
    tensors.push_back({output.name, {1, description.class_scores()}});
    if (output.levels) tensors[0].scale = dump_scale(*output.levels);
  } else {
    // A chip runs a batch item by item.
    for (Wanted& head : tensors) head.shape = one_of(description.detector->batch, head.shape);
  }
  for (size_t i = 0; manifest && i < manifest->device_outputs.size(); ++i) {
    const DeviceTensor& given = manifest->device_outputs[i];
    for (Wanted& wanted : tensors) {
      if (wanted.name != given.name && !description.classifier) continue;
      wanted.layout = given.layout;
      if (given.quantization) wanted.scale = dump_scale(*given.quantization);
    }
  }
  return expected;
}

std::optional<Placement> placement_of(std::optional<PictureSize> size, const Port& port,
                                      Reporter& reporter) {
  if (!size && port.camera) size = {port.camera->width, port.camera->height};
  if (!size) {
    reporter.note("tensor-inferred"_code, "positions are in the pixels of the model's input",
                  "--picture or --picture-size puts them in the picture's");
    return std::nullopt;
  }
  if (!port.recipe) {
    throw Error("recipe-unknown"_code, "the model does not say how pictures were resized for it",
                "state it with --resize");
  }
  return place(*size, port);
}

std::vector<Detection> detections_in(const Dumps& dumps, const Expectation& expected,
                                     const DecodeOptions& options,
                                     const std::optional<Placement>& placement,
                                     Reporter& reporter) {
  const Description& description = expected.description;
  const auto [channels, height, width] = description.inputs[0].picture_size();
  if (auto boxes = read_hailo_boxes(dumps, description.classes(), {width, height})) {
    reporter.note("tensor-inferred"_code, "reading boxes that Hailo's NMS has chosen");
    std::erase_if(*boxes, [&](const Detection& found) {
      return found.score < options.score_threshold.value_or(0);
    });
    boxes->resize(std::min<size_t>(boxes->size(), options.max_detections.value_or(INT32_MAX)));
    for (Detection& found : *boxes) {
      if (placement) map_to_picture(found, *placement);
    }
    return std::move(*boxes);
  }
  const auto [detector, heads] = read_heads(dumps, expected.tensors, description, reporter);
  return detect(detector, views_of(heads), Layout::nchw, options, placement);
}

}  // namespace

RunResult decode_dumps(const DecodeDumpsOptions& options, ResultSink deliver, Reporter& reporter) {
  if ((options.output && !options.picture) || (options.picture && options.picture_size)) {
    throw Error("usage"_code, "-o needs --picture, which takes the place of --picture-size",
                "give the picture that the board has seen");
  }
  const Expectation expected = expect(options.model, reporter);
  const Description& description = expected.description;
  const DecodeOptions decode = decoding_for(options.decode, description);
  const Dumps dumps(options.dumps, options.storage);
  std::optional<Picture> picture;
  if (options.picture) picture = read_picture(*options.picture);

  Findings findings;
  if (description.detector) {
    const std::optional<Placement> placement = placement_of(
        picture ? picture->size() : options.picture_size, description.inputs[0], reporter);
    findings.detections = detections_in(dumps, expected, decode, placement, reporter);
  } else {
    findings.classes = classify_from_chip(
        description.classifier.value(),
        read_all(dumps, expected.tensors, nullptr, reporter).front(), decode.classes);
  }
  const Path input = options.picture.value_or(options.dumps.front());
  OutputFiles files({input});
  if (options.output && picture) {
    files.add(*options.output / cat(input.stem(), ".annotated.png"),
              to_png(annotated(std::move(*picture), findings, description)));
  }
  deliver({input, std::move(findings)}, description);
  return {files.commit(reporter)};
}

}  // namespace edgewise
