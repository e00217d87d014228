#include "flow/model_file.h"

#include "compile/compile.h"
#include "cut/cut.h"
#include "data/text_file.h"
#include "flow/ultralytics.h"
#include "formats/import.h"
#include "passes/passes.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

Shape parse_shape(std::string_view list) {
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  Shape shape;
  for (const std::string_view size : split(list, ',')) {
    require(parse_integer(size) > 0, "`", size, "` is not a positive size");
    shape.push_back(*parse_integer(size));
  }
  check_shape(shape);
  return shape;
}

InputShapes parse_tensor_shapes(const std::vector<std::string>& arguments) {
  InputShapes shapes;
  for (const std::string_view argument : arguments) {
    try {
      const size_t equals = argument.rfind('=');
      require(equals != std::string_view::npos, "it has no `=`");
      shapes[std::string(argument.substr(0, equals))] =
          parse_shape(trim(argument.substr(equals + 1)));
    } catch (const Invalid& cause) {
      throw Error(code::usage, cat("cannot read --tensor-shapes `", argument, "`: ", cause.what()),
                  "write it as NAME=[1,3,640,640]");
    }
  }
  return shapes;
}

InputShapes shapes_of(const Description& description) {
  InputShapes shapes;
  for (const Port& port : description.inputs) shapes[port.name] = port.shape;
  return shapes;
}

/// Only parsing can honour these flags.
void check_not_reparsed(const ModelOptions& options, const InputShapes& shapes,
                        const Description& parsed) {
  const InputShapes fixed = shapes_of(parsed);
  const bool same_shapes = std::all_of(shapes.begin(), shapes.end(), [&](const auto& given) {
    return fixed.contains(given.first) && fixed.at(given.first) == given.second;
  });
  if (same_shapes && (options.cut || parsed.cut.empty())) return;
  throw Error(
      code::usage,
      cat("`", options.file, "` is already parsed, so its input shapes and its cut are fixed"),
      "give --tensor-shapes or --no-cut with the source model");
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
  const InputShapes shapes = parse_tensor_shapes(options.tensor_shapes);
  if (std::error_code ignored; is_regular_file(path_ / "model.ewm", ignored)) {
    throw Error(code::wrong_file_kind, cat("`", path_, "` is a folder, not a file"),
                cat("give `", path_ / "model.ewm", "`"));
  }
  std::string bytes = read_file(path_);
  kind_ = model_file_kind(bytes, path_);
  if (kind_ != FileKind::archive && kind_ != FileKind::compiled) {
    contents_.source.model = std::move(bytes);
    parse(shapes, options.cut, reporter);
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

  check_not_reparsed(options, shapes, description());
  const bool calibrated = cost_of(graphs.at(last_stage())).int8_macs > 0;
  apply_recipe_flags(contents_.description, options.recipe, calibrated, reporter);
  if (options.class_names) {
    set_class_names(contents_.description, *options.class_names);
    paths_.push_back(*options.class_names);
  }
}

void ModelFile::parse(const InputShapes& shapes, bool cut, Reporter& reporter) {
  auto [model, metadata, nodes, aliases] = import_model(contents_.source, path_, shapes, reporter);
  Description& description = model.description;
  model.graph = simplify(model.graph);
  if (cut) cut_tail(model);
  if (!description.detector) description.classifier = recognise_classifier(model);
  if ((!cut || !description.cut.empty()) && description.classes() == 0) {
    reporter.note(code::head_not_recognised,
                  cut ? "found no DFL or anchor head on one picture, so results are the raw outputs"
                      : "with --no-cut no head is decoded, so results are the raw outputs",
                  "`run -o DIR` saves them; docs/models.md describes the heads");
  }
  adopt_ultralytics_metadata(metadata, description, reporter);
  verify(model);
  contents_.description = std::move(description);
  contents_.graphs[Stage::parsed] = std::move(model.graph);
}

Graph ModelFile::source_graph() const {
  SourceFiles source = contents_.source;
  Reporter already_reported;
  Graph graph = import_model(source, path_, shapes_of(description()), already_reported).model.graph;
  if (!description().detector) return graph;
  for (const CutPoint& point : description().cut) {
    const auto head = std::find_if(graph.values.begin(), graph.values.end(),
                                   [&](const Value& v) { return v.name == point.tensor; });
    require(head != graph.values.end() && head->type.shape == point.shape,
            "the source model has no tensor `", point.tensor, "`");
    graph.heads.push_back(static_cast<ValueId>(head - graph.values.begin()));
  }
  return graph;
}

Model ModelFile::at(Stage stage) const {
  const auto& graphs = contents_.graphs;
  if (graphs.contains(stage)) return {description(), graphs.at(stage)};

  if (stage == Stage::source) return {description(), source_graph()};
  if (stage == Stage::optimized) {
    return {description(), lower_to_convolutions(graphs.at(Stage::parsed))};
  }
  if (stage == Stage::compiled) {
    return {description(), compile(at(std::max(last_stage(), Stage::optimized)).graph)};
  }
  throw Error(code::stage_missing, cat("`", path_, "` has not been quantized"),
              "quantize it first, with `edgewise optimize --calib PATH`");
}

}  // namespace edgewise
