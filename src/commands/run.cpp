#include "commands/run.h"

#include "compile/compile.h"
#include "data/file_names.h"
#include "data/image_file.h"
#include "output/output_files.h"
#include "pipeline/run_guard.h"
#include "tasks/list.h"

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
Findings deliver_items(const Session& session, const Sample& sample, const Description& model,
                       const DecodeOptions& decode, ResultSink deliver) {
  const int32_t items = sample.one_item || model.decoders.empty() ? 1 : model.batch();
  SampleResult result;
  for (int32_t item = 0; item < items; ++item) {
    result = {items == 1 ? sample.name : cat(sample.name, "[", item, "]"),
              session.decode(sample.placement, decode, item)};
    for (Shape& shape : result.findings.shapes) {
      if (sample.one_item) shape = one_of(model.batch(), shape);
    }
    deliver(result, model);
  }
  return std::move(result.findings);
}

}  // namespace

RunResult run_model(const RunOptions& options, ResultSink deliver, Reporter& reporter) {
  const Runnable model(options.model, options.stage, options.device, !options.dump_layers,
                       reporter);
  const Runner& runner = model.runner();
  const Description& description = runner.model().description;
  const DecodeOptions decode = task_of(description).decoding(options.decode, description);
  SampleSet samples(runner.model(), options.samples, reporter, Items::alone_if_independent, {},
                    options.trust);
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

  for_each_sample(samples, 1, "running", reporter, [&](size_t index, const Sample& sample, int) {
    const auto own_folder = [&](const Path& folder) {
      return samples.size() == 1 ? folder : folder / stems[index];
    };
    guard.check(sample, reporter);
    int layer = 0;
    const auto dump = [&](ValueId id, ConstView stored) {
      const Value& value = runner.model().graph.values[id];
      if (value.name.empty()) return;
      const Path path = own_folder(*options.dump_layers) / cat(cat(10000 + layer++).substr(1), "_",
                                                               file_name_from(value.name), ".npy");
      files.add(path, to_npy(in_source_form(value, stored).view()));
    };
    session.run(sample.inputs, writes, options.dump_layers ? Observer(dump) : Observer());
    const Findings findings = deliver_items(session, sample, description, decode, deliver);
    if (!options.output) return;

    add_outputs(session, sample, description, own_folder(*options.output), files);
    if (sample.image && !description.decoders.empty()) {
      files.add(*options.output / cat(stems[index], ".annotated.png"),
                to_png(annotated(sample.image->pixels(), findings, description)));
    }
  });
  return {files.commit(reporter), model.device()};
}

}  // namespace edgewise
