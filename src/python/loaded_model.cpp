#include "python/loaded_model.h"

#include "base/reflect.h"
#include "cli/output.h"
#include "kernels/pixel/frame_reader.h"
#include "pipeline/at_cut.h"

namespace edgewise::python {
namespace {

Runner runner_for(ModelFile& file, Stage stage, bool ends_at_cut) {
  if (!ends_at_cut) return {file.release(stage), stage};
  // The cut is made before compiling, which a runner does for the earlier stages.
  const bool compiles = stage == Stage::compiled;
  const Stage source = compiles ? std::max(file.last_stage(), Stage::optimized) : stage;
  return {ending_at_cut(file.release(source)), compiles ? Stage::optimized : stage};
}

}  // namespace

LoadedModel::LoadedModel(const RunOptions& options, bool ends_at_cut, Reporter& reporter)
    : LoadedModel(ModelFile(to_run(options.model, options.stage), reporter,
                            options.stage.value_or(Stage::compiled)),
                  options, ends_at_cut) {}

LoadedModel::LoadedModel(ModelFile file, const RunOptions& options, bool ends_at_cut)
    : runner_(runner_for(file, options.stage.value_or(Stage::compiled), ends_at_cut)),
      threads_(options.threads) {}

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
  return json;
}

void LoadedModel::with_session(Inputs inputs, bool all_outputs,
                               FunctionRef<void(const Session&)> read) {
  const std::vector<Port>& ports = runner_.model().description.inputs;
  if (inputs.size() != ports.size()) reject("the model has ", counted(ports.size(), "input"));
  for (size_t index = 0; index < ports.size(); ++index) {
    const Type& given = inputs[index].type();
    if (const Type wanted = input_type(index); given != wanted) {
      throw Error("input-mismatch"_code,
                  cat("the input `", ports[index].name, "` takes ", wanted.dtype, " ", wanted.shape,
                      ", and the array is ", given.dtype, " ", given.shape),
                  "give it as the model takes it, or wrap an image's pixels in edgewise.Picture");
    }
  }
  std::unique_ptr<Session> session;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!session) session = std::make_unique<Session>(runner_, threads_);
  session->run(inputs, all_outputs);
  read(*session);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
}

std::vector<Tensor> LoadedModel::run(Inputs inputs) {
  std::vector<Tensor> outputs;
  with_session(inputs, true, [&](const Session& session) {
    for (const ConstView& output : session.outputs()) outputs.emplace_back(output);
  });
  return outputs;
}

Document LoadedModel::predict(Inputs inputs, std::span<const ImageSize> sizes,
                              const DecodeOptions& options) {
  const Description& description = runner_.model().description;
  if (description.decoders.empty()) {
    throw Error("head-not-recognised"_code, "no decoder is known for the model's outputs",
                "call `run` and read its outputs, or name its head with `decoder`");
  }
  Document::List items;
  with_session(inputs, false, [&](const Session& session) {
    for (int32_t item = 0; item < description.batch(); ++item) {
      std::optional<Placement> placement;
      if (std::ssize(sizes) == description.batch()) {
        placement = place(sizes[item], description.inputs[0]);
      }
      items.push_back(
          cli::sample_json({{}, session.decode(placement, options, item)}, description));
    }
  });
  return Document(std::move(items));
}

Tensor LoadedModel::prepare(size_t input, const Frame& frame) const {
  const Port& port = runner_.model().description.inputs.at(input);
  check_takes_images(port, "an image");
  return preprocess(frame, port, input_type(input).dtype);
}

}  // namespace edgewise::python
