#include "flow/run.h"

#include <set>

#include "compile/compile.h"
#include "data/annotate.h"
#include "data/picture_file.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

/// Keeps letters, digits, dots, dashes and underscores, so that a tensor's name cannot form a path.
std::string file_name_from(std::string_view name) {
  std::string safe(name.substr(0, 120));
  std::replace_if(
      safe.begin(), safe.end(),
      [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; }, '_');
  return safe;
}

/// A different name for each sample's files.
std::vector<std::string> sample_stems(const SampleSet& samples) {
  std::vector<std::string> stems;
  std::set<std::string> taken;
  for (size_t index = 0; index < samples.size(); ++index) {
    std::string stem = samples.path(index).stem().string();
    while (!taken.insert(stem).second) stem += cat("-", index);
    stems.push_back(stem);
  }
  return stems;
}

std::string annotated(Picture picture, const Findings& findings, const Description& description) {
  std::vector<Annotation> annotations;
  const auto add = [&](int32_t class_index, float score, std::optional<Box> box) {
    annotations.push_back(
        {cat(description.label(class_index), " ", fixed_text(score, 2)), class_index, box});
  };
  if (findings.detections) {
    for (const Detection& found : *findings.detections) {
      add(found.class_index, found.score, found.box);
    }
  } else {
    for (const RankedClass& found : *findings.classes) {
      add(found.class_index, found.score, std::nullopt);
    }
  }
  annotate(picture, annotations);
  return to_png(picture);
}

}  // namespace

RunResult run_model(const RunOptions& options, Reporter& reporter) {
  ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  const Stage stage = options.stage.value_or(file.last_stage());
  const Runner runner(file.release(stage), stage, !options.dump_layers);
  const SampleSet samples(runner.model(), options.samples, reporter, Items::alone_if_independent);
  OutputFiles files(samples.paths(file.paths()));
  if (const auto& classifier = file.description().classifier;
      classifier && classifier->gives_logits) {
    reporter.note(code::softmax_added,
                  "taking the output for class logits, and showing their softmax",
                  "`run -o DIR` saves the output as it is");
  }
  const std::vector<std::string> stems = sample_stems(samples);
  Runner::Session session(runner, options.threads);

  RunResult result{file.description(), {}, {}};
  for_each_sample(samples, 1, "running", reporter, [&](size_t index, const Sample& sample, int) {
    const auto own_folder = [&](const Path& folder) {
      return samples.size() == 1 ? folder : folder / stems[index];
    };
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
                                session.decode(sample, options.decode, item)});
    }
    if (!options.output) return;

    const std::vector<ConstView> outputs = session.outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor output =
          Tensor(outputs[i])
              .item(0, sample.one_item && description.views && description.views->independent
                           ? description.batch()
                           : 1);
      files.add(own_folder(*options.output) / cat("output_", description.source_index(i), ".npy"),
                to_npy(output.view()));
    }
    if (sample.picture && result.description.classes() > 0) {
      files.add(*options.output / cat(stems[index], ".annotated.png"),
                annotated(*sample.picture, result.samples.back().findings, result.description));
    }
  });
  result.files = files.commit();
  return result;
}

}  // namespace edgewise
