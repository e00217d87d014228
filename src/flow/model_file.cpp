#include "flow/model_file.h"

#include "compile/compile.h"

#include "data/text_file.h"
#include "flow/late_decoder.h"
#include "flow/parse.h"
#include "formats/import.h"
#include "ir/builder.h"
#include "passes/passes.h"
#include "quantize/kept_scales.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

InputShapes shapes_of(const Description& description) {
  InputShapes shapes;
  for (const Port& port : description.inputs) shapes[port.name] = port.shape;
  return shapes;
}

[[noreturn]] void fail_as_fixed(const Path& path, std::string_view what, std::string_view flags) {
  throw Error(code::usage, cat("`", path, "` is already parsed, so ", what, " are fixed"),
              cat("give ", flags, " with the source model"));
}

void set_class_names(Description& description, const Path& path) {
  description.class_names = read_class_names(path);
  if (std::ssize(description.class_names) == description.classes()) return;
  if (description.classes() == 0) {
    throw Error(
        code::class_names,
        "--class-names is given, but the model is neither a classifier nor a recognised detector",
        "leave it out");
  }
  throw Error(code::class_names,
              cat("`", path, "` has ", counted(description.class_names.size(), "name"),
                  ", and the model has ", counted(description.classes(), "class")),
              "put one name on each line, in the model's order, and nothing else");
}

}  // namespace

ModelFile::ModelFile(const ModelOptions& options, Reporter& reporter, Stage last_needed)
    : path_(options.file), paths_{path_} {
  const InputShapes shapes = options.parse.input_shapes();
  if (std::error_code ignored; is_regular_file(path_ / "model.ewm", ignored)) {
    throw Error(code::wrong_file_kind, cat("`", path_, "` is a folder, not a file"),
                cat("give `", path_ / "model.ewm", "`"));
  }
  refuse_model_folder(path_);
  std::string bytes = read_file(path_);
  kind_ = model_file_kind(bytes, path_);
  const bool is_source = kind_ == FileKind::onnx || kind_ == FileKind::tflite;
  if (is_source) {
    contents_.source.model = std::move(bytes);
    parse(shapes, options.parse, reporter);
    for (const auto& [location, content] : contents_.source.external) {
      paths_.push_back(path_.parent_path() / location);
    }
  } else if (kind_ == FileKind::archive) {
    contents_ = read_archive(bytes, path_);
  } else {
    Model model = read_compiled_model(bytes, path_);
    if (last_needed != Stage::compiled) {
      throw Error(
          code::stage_missing,
          cat("`", path_, "` is a compiled model, which does not keep the ", last_needed, " stage"),
          "give the .ewa archive or the source model");
    }
    contents_.description = std::move(model.description);
    contents_.graphs[Stage::compiled] = std::move(model.graph);
  }

  auto& graphs = contents_.graphs;
  graphs.erase(graphs.upper_bound(std::max(last_needed, Stage::parsed)), graphs.end());

  if (!is_source) apply_to_parsed(options.parse, reporter);
  const bool calibrated = cost_of(graphs.at(last_stage())).int8_macs > 0;
  apply_recipe_flags(contents_.description, options.recipe, calibrated, reporter);
  if (options.class_names) {
    set_class_names(contents_.description, *options.class_names);
    paths_.push_back(*options.class_names);
  }
}

void ModelFile::parse(const InputShapes& shapes, const ParseFlags& flags, Reporter& reporter) {
  Model model = parse_source(contents_.source, path_, shapes, flags, reporter);
  contents_.description = std::move(model.description);
  contents_.graphs[Stage::parsed] = std::move(model.graph);
}

void ModelFile::apply_to_parsed(const ParseFlags& flags, Reporter& reporter) {
  const Description& parsed = description();
  const InputShapes fixed = shapes_of(parsed);
  const InputShapes given = flags.input_shapes();
  const bool same_shapes = std::all_of(given.begin(), given.end(), [&](const auto& entry) {
    return fixed.contains(entry.first) && fixed.at(entry.first) == entry.second;
  });
  if (!same_shapes || (!flags.cut && !parsed.cut.empty())) {
    fail_as_fixed(path_, "its input shapes and its cut", "--tensor-shapes or --no-cut");
  }
  const std::optional<DecoderOptions> decoder = flags.cut_options().decoder;
  if (!flags.names.empty() || flags.zoo ||
      (flags.keep_outputs && !parsed.dropped_outputs.empty()) ||
      (flags.views && parsed.views && flags.views != parsed.views->form)) {
    fail_as_fixed(path_, "its cut, its outputs and the form of its views",
                  "node names, --zoo, --keep-outputs or --views");
  }
  if (!decoder) return;
  if (parsed.detector && is_of_family(*parsed.detector, decoder->decoder)) {
    return reporter.note(
        code::decoder_inferred,
        cat("`", path_, "` already describes its head, so the flags for it are not used"),
        "to change its anchors, convert the source model again");
  }
  attach_decoder(contents_, *decoder, reporter);
}

bool ModelFile::adopt_own_scales(Reporter& reporter) {
  auto& graphs = contents_.graphs;
  if (last_stage() > Stage::optimized || !has_own_scales(graphs.at(Stage::parsed))) return false;
  graphs[Stage::optimized] = at(Stage::optimized).graph;
  verify(graphs[Stage::quantized] = keep_scales(graphs[Stage::optimized], reporter));
  return true;
}

Graph ModelFile::source_graph() const {
  SourceFiles source = contents_.source;
  Reporter already_reported;
  Builder b;
  b.graph = import_model(source, path_, shapes_of(description()), already_reported).model.graph;
  const auto& dropped = description().dropped_outputs;
  for (auto output = dropped.rbegin(); output != dropped.rend(); ++output) {
    require(output->index >= 0 && output->index < std::ssize(b.graph.outputs),
            "the source model has no output `", output->name, "`");
    b.graph.outputs.erase(b.graph.outputs.begin() + output->index);
  }
  const Graph& parsed = contents_.graphs.at(Stage::parsed);
  for (const ValueId id : parsed.heads) {
    const Value& head = parsed.values[id];
    const auto& values = b.graph.values;
    const auto found = std::find_if(values.begin(), values.end(), [&](const Value& v) {
      return v.name == head.name && v.type == Type::float32(head.shape_in_source());
    });
    require(found != values.end() && !head.name.empty(), "the source model has no tensor `",
            head.name, "`");
    const auto own = static_cast<ValueId>(found - values.begin());
    const ValueId turned = head.source_shape.rank() > 0 ? b.transpose(own, head.source_order) : own;
    b.graph.heads.push_back(turned);
  }
  return pruned(b.graph);
}

Model ModelFile::at(Stage stage) const {
  const auto& graphs = contents_.graphs;
  if (graphs.contains(stage)) return {description(), graphs.at(stage)};

  if (stage == Stage::source) return {description(), source_graph()};
  if (stage == Stage::optimized) {
    return {description(), lower_to_convolutions(graphs.at(Stage::parsed))};
  }
  if (last_stage() < Stage::quantized && has_own_scales(graphs.at(Stage::parsed))) {
    Reporter already_reported;
    const Graph quantized = keep_scales(at(Stage::optimized).graph, already_reported);
    return {description(), stage == Stage::compiled ? compile(quantized) : quantized};
  }
  if (stage == Stage::compiled) {
    return {description(), compile(at(std::max(last_stage(), Stage::optimized)).graph)};
  }
  throw Error(code::stage_missing, cat("`", path_, "` has not been quantized"),
              "quantize it first, with `edgewise optimize --calib PATH`");
}

}  // namespace edgewise
