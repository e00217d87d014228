#include "readers.h"
#include <fstream>
#include "data/image_file.h"
#include "data/noise.h"
#include "data/yolo_dataset.h"
#include "formats/text_file.h"
#include "pipeline/bundling.h"
#include "pipeline/evaluation.h"
#include "pipeline/job.h"
#include "zoo/query/query.h"

namespace edgewise::fuzz {
namespace {

/// A model may rightly ask for hours of work.
bool is_quick(const Graph& graph) {
  double steps = 0;
  for (const Node& node : graph.nodes) {
    const auto* pool = node.as<Pool>();
    steps += static_cast<double>(graph.type(node.output).elements()) *
             static_cast<double>(pool != nullptr ? pool->window.taps() : 1);
  }
  return steps + static_cast<double>(cost_of(graph).macs) < 2e6;
}

void run(const ModelFile& file, Stage stage) {
  if (!is_quick(file.at(stage).graph)) return;
  const Runner runner(file, stage);
  const Sample sample = noise_for(runner.model());
  Session session(runner, 1);
  session.run(sample.inputs, true);
  for (int32_t item = 0; item < std::min(file.description().batch(), 2); ++item) {
    session.decode(std::nullopt, {std::nullopt, std::nullopt, 3}, item);
  }
}

void read_model(const Path& path, const Path& /*helpers*/) {
  Reporter reporter;
  ModelOptions options;
  options.file = path;
  const ModelFile file(options, reporter);
  if (file.kind() == FileKind::source) file.source().format->skeleton(file.source().model);
  run(file, Stage::compiled);
  if (file.last_stage() == Stage::quantized) run(file, Stage::quantized);
}

/// The network's text, a zero byte, and its weights.
void read_caffe(const Path& path, const Path& helpers) {
  const std::string both = read_file(path);
  const size_t end = std::min(both.find('\0'), both.size());
  std::ofstream(helpers / "net.prototxt") << both.substr(0, end);
  std::ofstream(helpers / "net.caffemodel") << both.substr(std::min(end + 1, both.size()));
  read_model(helpers / "net.prototxt", helpers);
}

void read_npy(const Path& path, const Path& /*helpers*/) { read_arrays(path); }

/// As `export` does, but that its files are never committed.
void pack(BuildOptions options, const Path& helpers) {
  Reporter reporter;
  options.model.file = helpers / "detector.ewa";
  options.threads = 1;
  Job job(std::move(options), Stage::parsed, reporter);
  QuantizeOptions steered;
  job.configs.front()->steer(steered, job.file.at(Stage::optimized).graph, reporter);
  job.name_unused(reporter);
  if (job.target().chip == nullptr) return;
  OutputFiles files({});
  write_bundle(job, false, {}, helpers / "bundle", files, reporter);
}

void read_script(const Path& path, const Path& helpers) {
  BuildOptions options;
  options.configs["--model-script"] = path;
  options.model.device.target = target_named("hailo8");
  pack(std::move(options), helpers);
}

void read_config(const Path& path, const Path& helpers) {
  BuildOptions options;
  options.configs["--config"] = path;
  pack(std::move(options), helpers);
}

void read_query(const Path& path, const Path& helpers) {
  static const Document root = from_json(read_file(helpers / "zoo.json"));
  to_json(Query(read_file(path)).search(root));
}

/// As COCO's file, as a list of classes, and as one of YOLO's files.
void read_labels(const Path& path, const Path& helpers) {
  const auto runner_of = [&](const char* name) {
    Reporter reporter;
    ModelOptions options;
    options.file = helpers / name;
    return std::make_unique<Runner>(ModelFile(options, reporter), Stage::compiled);
  };
  static const auto detector = runner_of("detector.ewa");
  static const auto classifier = runner_of("classifier.ewa");
  copy_file(path, helpers / "labels/a.txt", std::filesystem::copy_options::overwrite_existing);
  for (const auto& [runner, labels] : {std::pair{detector.get(), path},
                                       {classifier.get(), path},
                                       {detector.get(), helpers / "labels"}}) {
    EvalOptions options;
    options.data = {helpers / "images", labels};
    options.threads = 1;
    try {
      Reporter reporter;
      evaluate(*runner, options, reporter);
    } catch (const Error&) {
      continue;
    }
  }
}

void read_pixels(const Path& path, const Path& /*helpers*/) { to_png(read_image(path)); }

/// Under each extension that chooses a form, and as a data set.
void read_names(const Path& path, const Path& helpers) {
  for (const char* name : {"names.txt", "names.json", "names.yaml"}) {
    // The fuzzer's alarm would interrupt a copy.
    remove(helpers / name);
    create_symlink(absolute(path), helpers / name);
    try {
      read_class_names(helpers / name, 3);
    } catch (const Error&) {
      continue;
    }
  }
  YoloDataset(path).sources({Split::train, Split::val});
}

}  // namespace

Reader reader_named(std::string_view name) {
  const std::map<std::string_view, Reader> readers{
      {"onnx", read_model},     {"tflite", read_model}, {"ewa", read_model},
      {"ewm", read_model},      {"npy", read_npy},      {"alls", read_script},
      {"yaml", read_config},    {"query", read_query},  {"labels", read_labels},
      {"picture", read_pixels}, {"names", read_names},  {"caffe", read_caffe},
      {"har", read_model}};
  require(readers.contains(name), "there is no reader `", name, "`");
  return readers.at(name);
}

}  // namespace edgewise::fuzz
