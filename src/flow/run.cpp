#include "flow/run.h"

#include "compile/compile.h"
#include "data/annotate.h"
#include "data/file_names.h"
#include "data/picture_file.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

void note_softmax(const Description& model, Reporter& reporter) {
  if (model.classifier && model.classifier->gives_logits) {
    reporter.note(code::softmax_added,
                  "taking the output for class logits, and showing their softmax",
                  "`run -o DIR` saves the output as it is");
  }
}

/// Minus infinity is usual in a mask.
void warn_of_nan(const Sample& sample, const Description& model, Reporter& reporter) {
  for (size_t index = 0; index < sample.inputs.size(); ++index) {
    if (sample.inputs[index].type().dtype != DType::float32) continue;
    const auto values = sample.inputs[index].values<float>();
    if (std::all_of(values.begin(), values.end(), [](float x) { return x < INFINITY; })) continue;
    reporter.warn(code::not_finite,
                  cat("the input `", model.inputs[index].name, "` holds NaN or infinity for `",
                      sample.name, "`"),
                  "check how the array was made; the results may mean nothing");
  }
}

void add_outputs(Session& session, const Sample& sample, const Description& model,
                 const Path& folder, OutputFiles& files) {
  const bool is_one_of_a_batch = sample.one_item && model.views && model.views->independent;
  const std::vector<ConstView> outputs = session.outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor output = Tensor(outputs[i]).item(0, is_one_of_a_batch ? model.batch() : 1);
    files.add(folder / cat("output_", model.source_index(i), ".npy"), to_npy(output.view()));
  }
}

}  // namespace

RunResult run_model(const RunOptions& options, Reporter& reporter) {
  ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  const Stage stage = options.stage.value_or(file.last_stage());
  const Runner runner(file.release(stage), stage, !options.dump_layers);
  const SampleSet samples(runner.model(), options.samples, reporter, Items::alone_if_independent);
  OutputFiles files(samples.paths(file.paths()));
  note_softmax(file.description(), reporter);
  const std::vector<std::string> stems = samples.stems();
  Session session(runner, options.threads);

  RunResult result{file.description(), {}, {}};
  for_each_sample(samples, 1, "running", reporter, [&](size_t index, const Sample& sample, int) {
    const auto own_folder = [&](const Path& folder) {
      return samples.size() == 1 ? folder : folder / stems[index];
    };
    warn_of_nan(sample, result.description, reporter);
    int layer = 0;
    const auto dump = [&](ValueId id, ConstView stored) {
      const Value& value = runner.model().graph.values[id];
      if (value.name.empty()) return;
      const Path path = own_folder(*options.dump_layers) / cat(cat(10000 + layer++).substr(1), "_",
                                                               file_name_from(value.name), ".npy");
      files.add(path, to_npy(in_source_form(value, stored).view()));
    };
    session.run(sample.inputs, options.output || options.dump_layers,
                options.dump_layers ? Observer(dump) : Observer());
    const Description& description = result.description;
    const int32_t items = sample.one_item || description.classes() == 0 ? 1 : description.batch();
    for (int32_t item = 0; item < items; ++item) {
      result.samples.push_back({items == 1 ? sample.name : cat(sample.name, "[", item, "]"),
                                session.decode(sample.placement, options.decode, item)});
      for (Shape& shape : result.samples.back().findings.shapes) {
        if (sample.one_item) shape = one_of(description.batch(), shape);
      }
    }
    if (!options.output) return;

    add_outputs(session, sample, description, own_folder(*options.output), files);
    if (sample.picture && result.description.classes() > 0) {
      files.add(*options.output / cat(stems[index], ".annotated.png"),
                to_png(annotated(*sample.picture, result.samples.back().findings, description)));
    }
  });
  result.files = files.commit();
  return result;
}

}  // namespace edgewise
