#include "python/loaded_model.h"

#include "base/reflect.h"
#include "cli/output.h"
#include "kernels/pixel/frame_reader.h"
#include "pipeline/at_cut.h"
#include "tasks/list.h"

namespace edgewise::python {
namespace {

std::unique_ptr<Runner> runner_at_cut(const RunOptions& options, Reporter& reporter) {
  if (bundle_at(options.model.file)) {
    throw Error("usage"_code, "a bundle has no stage that ends at the cut",
                "give model.ewa with `cut`");
  }
  const Stage stage = options.stage.value_or(Stage::compiled);
  ModelFile file(to_run(options.model, options.stage), reporter, stage);
  // The cut is made before compiling, which a runner does for the earlier stages.
  const bool compiles = stage == Stage::compiled;
  const Stage source = compiles ? std::max(file.last_stage(), Stage::optimized) : stage;
  return std::make_unique<Runner>(ending_at_cut(file.release(source)),
                                  compiles ? Stage::optimized : stage);
}

Runnable runnable_for(const RunOptions& options, bool ends_at_cut, Reporter& reporter) {
  if (ends_at_cut) return Runnable(runner_at_cut(options, reporter));
  const bool keeps_stage = options.stage || bundle_at(options.model.file);
  return {options.model, keeps_stage ? options.stage : Stage::compiled, options.device, true,
          reporter};
}

}  // namespace

LoadedModel::LoadedModel(const RunOptions& options, bool ends_at_cut, Reporter& reporter)
    : options_(options),
      model_(runnable_for(options, ends_at_cut, reporter)),
      runner_(model_.runner()) {
  if (options.then) second_.emplace(options, description(), reporter);
}

Type LoadedModel::input_type(size_t index) const {
  const Graph& graph = runner_.model().graph;
  const Type& type = graph.type(graph.inputs.at(index));
  return type.is_real() ? Type::float32(type.shape) : type;
}

Document LoadedModel::describe() const {
  const Description& description = runner_.model().description;
  std::vector<DType> types(description.inputs.size());
  for (size_t index = 0; index < types.size(); ++index) types[index] = input_type(index).dtype;
  Document json = cli::description_json(description, {});
  put(json, "input_types", types);
  put(json, "device", model_.device().value_or(RunDevice::cpu));
  put(json, "takes_one_image", takes_one_image(description));
  return json;
}

void LoadedModel::check(Inputs inputs) const {
  const std::vector<Port>& ports = runner_.model().description.inputs;
  if (inputs.size() != ports.size() && inputs.size() != description().given_inputs()) {
    reject("the model has ", counted(ports.size(), "input"));
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Type& given = inputs[index].type();
    const Type wanted = input_type(index);
    if (given != wanted &&
        (given.dtype != wanted.dtype || !contains(ports[index].smaller_shapes, given.shape))) {
      throw Error("input-mismatch"_code,
                  cat("the input `", ports[index].name, "` takes ", wanted.dtype, " ", wanted.shape,
                      ", and the array is ", given.dtype, " ", given.shape),
                  "give it as the model takes it, or wrap an image's pixels in edgewise.Picture");
    }
  }
}

void LoadedModel::with_session(FunctionRef<void(Session&)> use) {
  // A state belongs to the model, so its runs take turns.
  std::unique_lock turn(state_mutex_, std::defer_lock);
  if (description().has_state()) turn.lock();
  std::unique_ptr<Session> session;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!session) session = std::make_unique<Session>(runner_, options_.threads);
  use(*session);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
}

void LoadedModel::reset_state() {
  with_session([](Session& session) { session.reset_state(); });
}

std::vector<Tensor> LoadedModel::run(Inputs inputs, std::span<const ImageSize> sizes) {
  std::vector<Tensor> outputs;
  check(inputs);
  with_session([&](Session& session) {
    session.measure(placement_of(sizes, 0));
    session.run(inputs, true);
    for (const ConstView& output : session.outputs()) outputs.emplace_back(output);
  });
  return outputs;
}

std::vector<Findings> LoadedModel::predict(Inputs inputs, std::span<const ImageSize> sizes,
                                           const DecodeOptions& options) {
  const Description& description = decoded_model();
  require(options.then == nullptr, "`then` crops an image, so it takes no array");
  std::vector<Findings> items;
  check(inputs);
  with_session([&](Session& session) {
    session.select(options);
    session.measure(placement_of(sizes, 0));
    session.run(inputs, false);
    for (int32_t item = 0; item < description.batch(); ++item) {
      items.push_back(session.decode(placement_of(sizes, item), options, item));
    }
  });
  return items;
}

std::optional<Placement> LoadedModel::placement_of(std::span<const ImageSize> sizes,
                                                   int32_t item) const {
  if (std::ssize(sizes) != description().batch()) return std::nullopt;
  return place(sizes[item], runner_.sized_for(sizes[item]).model().description.inputs[0]);
}

const Description& LoadedModel::decoded_model() const {
  const Description& description = runner_.model().description;
  if (description.decoders.empty()) {
    throw Error("head-not-recognised"_code, "no decoder is known for the model's outputs",
                "call `run` and read its outputs, or name its `task` or its `decoder`");
  }
  task_of(description).decoding({}, description);
  return description;
}

Findings LoadedModel::predict(const Frame& frame, const DecodeOptions& options) {
  const Description& description = decoded_model();
  require_one_image(description);
  Findings findings;
  with_session([&](Session& session) { findings = session.predict(frame, options); });
  return findings;
}

std::unique_ptr<VideoRun> LoadedModel::open_video(const std::string& source,
                                                  const DecodeOptions& options, bool tracks) const {
  VideoOptions own = video_options(options_, runner_.model().description);
  own.decode = options;
  own.tracks = tracks;
  return std::make_unique<VideoRun>(runner_, source, own);
}

Tensor LoadedModel::prepare(size_t input, const Frame& frame) const {
  const Port& port = runner_.model().description.inputs.at(input);
  check_takes_images(port, "an image");
  const Port& sized = runner_.sized_for(frame.size()).model().description.inputs[input];
  return preprocess(frame, input == 0 ? sized : port, input_type(input).dtype);
}

}  // namespace edgewise::python
