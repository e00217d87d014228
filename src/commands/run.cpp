#include "commands/run.h"

#include "compile/compile.h"
#include "data/annotation.h"
#include "data/file_names.h"
#include "data/image_file.h"
#include "output/output_files.h"
#include "pipeline/run_guard.h"
#include "tasks/list.h"
#include "video/play.h"

namespace edgewise {
namespace {

void add_outputs(Session& session, const Sample& sample, const Description& model,
                 const Path& folder, OutputFiles& files) {
  const bool is_one_of_a_batch = sample.one_item && model.views && model.views->independent;
  const std::vector<ConstView> outputs = session.outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor output = Tensor(outputs[i]).item(0, is_one_of_a_batch ? model.batch() : 1);
    files.add(folder / cat("output_", model.source_index(i), ".npy"), to_npy(output.view()));
  }
}

/// Gives those of the last item.
Findings deliver_items(Session& session, const Sample& sample, const Description& model,
                       const DecodeOptions& decode, FunctionRef<void(SampleResult&)> deliver) {
  const int32_t items = sample.one_item || model.decoders.empty() ? 1 : model.batch();
  SampleResult result;
  for (int32_t item = 0; item < items; ++item) {
    result = {items == 1 ? sample.name : cat(sample.name, "[", item, "]"),
              session.decode(sample.placement, decode, item)};
    if (sample.image && items == 1) {
      session.complete(sample.image->frame(), decode, result.findings);
    }
    result.moment.time = sample.time;
    for (Shape& shape : result.findings.shapes) {
      if (sample.one_item) shape = one_of(model.batch(), shape);
    }
    deliver(result);
  }
  return std::move(result.findings);
}

void require_image(const Sample& sample) {
  if (sample.image) return;
  throw Error("input-mismatch"_code,
              cat("--then crops images, and `", sample.name, "` is already preprocessed"),
              "give the image itself");
}

Runnable opened_second(const RunOptions& options, Reporter& reporter) try {
  ModelOptions own;
  own.file = options.then.value();
  return {own, {}, bundle_at(own.file) ? options.device : std::nullopt, true, reporter};
} catch (const Error& error) {
  if (error.diagnostics().front().code != "free-axes"_code) throw;
  throw Error(
      "free-axes"_code, cat("for --then, ", error.what()),
      "flags are for the first model, so `parse` or `convert` the second with --tensor-shapes");
}

RunResult run_video(const Runnable& model, const RunOptions& options, ResultSink deliver,
                    Reporter& reporter) {
  if (options.samples.size() > 1 || options.dump_layers) {
    throw Error("usage"_code, "a video is run alone, and without --dump-layers",
                "give each video a command of its own");
  }
  const std::string& source = options.samples[0];
  const Description& description = model.runner().model().description;
  std::vector<Path> inputs = model.paths();
  if (is_file(source)) inputs.emplace_back(source);
  OutputFiles files(inputs);
  RunResult result{{}, model.device()};
  Path path;
  std::optional<Annotation> annotation;
  const auto keep = [&] {
    files.adopt(annotation->path, path);
    result.files = files.commit(reporter);
  };
  if (options.output) {
    path = *options.output / annotated_name(source);
    annotation = {files.reserve(path), letterer_for(description), keep};
  }
  task_of(description).note_decoding(description, reporter);
  VideoRun run(model.runner(), source, video_options(options, description));
  const auto pass_on = [&](const VideoFrame& frame) {
    deliver({run.name(), frame.findings, {frame.index, frame.time}}, description);
  };
  result.video = play(run, description, annotation ? &*annotation : nullptr, pass_on, reporter);
  return result;
}

}  // namespace

SecondModel::SecondModel(const RunOptions& options, const Description& first, Reporter& reporter)
    : model(opened_second(options, reporter)), stage(first, model.runner()) {
  const Description& own = model.runner().model().description;
  task_of(own).decoding({}, own);
}

VideoOptions video_options(const RunOptions& options, const Description& model) {
  const CameraFlags& camera = options.model.camera;
  VideoOptions own{task_of(model).decoding(options.decode, model),
                   options.tracks,
                   options.threads,
                   {camera.size, camera.format ? model.inputs[0].camera : std::nullopt}};
  own.decode.only = classes_named(options.classes, model);
  if (options.tracks) {
    require_trackable(model);
    own.decode = Tracker::decoding(own.decode);
  }
  return own;
}

RunResult run_model(const RunOptions& given, ResultSink deliver, Reporter& reporter) {
  RunOptions options = given;
  const Runnable model(options.model, options.stage, options.device, !options.dump_layers,
                       reporter);
  std::optional<SecondModel> second;
  if (options.then) {
    options.decode.then =
        &second.emplace(options, model.runner().model().description, reporter).stage;
  }
  if (std::ranges::any_of(options.samples, is_video)) {
    return run_video(model, options, deliver, reporter);
  }
  const Runner& runner = model.runner();
  const Description& description = runner.model().description;
  const DecodeOptions decode = video_options(options, description).decode;
  SampleSet samples(runner.model(), options.samples, reporter, Items::alone_if_independent, {},
                    options.trust);
  samples.take_least_shapes();
  OutputFiles files(samples.paths(model.paths()));
  for (const std::optional<Path>& folder : {options.output, options.dump_layers}) {
    if (folder) files.claim(*folder, Product::results);
  }
  if (options.trust == Trust::no) fit_array_ranges(samples, Use::running, reporter);
  const RunGuard guard(runner, samples, options.trust, options.threads, reporter);
  task_of(description).note_decoding(description, reporter);
  const bool writes = options.output || options.dump_layers;
  const std::vector<std::string> stems = writes ? samples.stems() : std::vector<std::string>();
  Session session(runner, options.threads);
  session.select(decode);
  Tracker tracker;
  int64_t count = 0;
  const auto pass_on = [&](SampleResult& result) {
    if (options.tracks) tracker.update(result.findings.detections);
    result.moment.frame = count++;
    deliver(result, description);
  };

  for_each_sample(samples, 1, "running", reporter, [&](size_t index, const Sample& sample, int) {
    const auto own_folder = [&](const Path& folder) {
      return samples.size() == 1 ? folder : folder / stems[index];
    };
    guard.check(sample, reporter);
    if (second) require_image(sample);
    int layer = 0;
    const auto dump = [&](ValueId id, ConstView stored) {
      const Value& value = session.model().graph.values[id];
      if (value.name.empty()) return;
      const Path path = own_folder(*options.dump_layers) / cat(cat(10000 + layer++).substr(1), "_",
                                                               file_name_from(value.name), ".npy");
      files.add(path, to_npy(in_source_form(value, stored).view()));
    };
    if (samples.begins_series(index)) session.reset_state();
    session.run(samples.without_state(sample), writes,
                options.dump_layers ? Observer(dump) : Observer());
    if (options.output) {
      add_outputs(session, sample, description, own_folder(*options.output), files);
    }
    const Findings findings = deliver_items(session, sample, description, decode, pass_on);
    if (!options.output) return;
    const auto pixels = sample.image ? std::optional(sample.image->pixels()) : std::nullopt;
    for (const auto& [ending, bytes] : files_of(findings, pixels, description)) {
      files.add(*options.output / cat(stems[index], ending), bytes);
    }
  });
  return {files.commit(reporter), model.device()};
}

}  // namespace edgewise
