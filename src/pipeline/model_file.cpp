#include "pipeline/model_file.h"

#include "base/reflect.h"
#include "capi/operators.h"
#include "compile/compile.h"
#include "cut/supplied_inputs.h"
#include "data/sound.h"
#include "formats/text_file.h"
#include "passes/passes.h"
#include "pipeline/checkpoint.h"
#include "pipeline/input_scales.h"
#include "pipeline/parse.h"
#include "pipeline/sizes.h"
#include "quantize/kept_scales.h"
#include "runtime/model_file.h"
#include "tasks/list.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

[[noreturn]] void fail_as_fixed(const Path& path, std::string_view what, std::string_view flags) {
  throw Error("usage"_code, cat("`", path, "` is already parsed, so ", what, " are fixed"),
              cat("give ", flags, " with the source model"));
}

/// A node that the flags name goes where they say, and the others stay as they were placed.
FitOptions with_placement(FitOptions kept, const FitOptions& given) {
  const auto merge = [&](std::vector<std::string>& nodes, const std::vector<std::string>& more,
                         const std::vector<std::string>& elsewhere) {
    std::erase_if(nodes, [&](const std::string& node) { return contains(elsewhere, node); });
    append(kept.may_be_gone, nodes);
    for (const std::string& node : more) {
      if (!contains(nodes, node)) nodes.push_back(node);
    }
  };
  kept.may_be_gone = given.may_be_gone;
  merge(kept.run_on_cpu, given.run_on_cpu, given.run_on_npu);
  merge(kept.run_on_npu, given.run_on_npu, given.run_on_cpu);
  kept.rewrite = kept.rewrite && given.rewrite;
  return kept;
}

bool asks_for_other_tasks(const ParseFlags& flags, const Description& model) {
  const std::vector<std::string> own = named_tasks_of(model);
  return !std::ranges::all_of(flags.tasks,
                              [&](const std::string& task) { return contains(own, task); });
}

void set_class_names(Description& description, const Path& path) {
  description.class_names = task_of(description).class_names_in(path, description);
  for (const Task* task : all_tasks()) {
    if (description.decoders.empty()) task->recognise_by_names(description);
  }
  if (std::ssize(description.class_names) == description.classes()) return;
  if (description.decoders.empty()) {
    throw Error("class-names"_code,
                "--class-names is given, but no decoder is known for the model's outputs",
                "leave it out");
  }
  throw Error("class-names"_code,
              cat("`", path, "` has ", counted(description.class_names.size(), "name"),
                  ", and the model has ", counted(description.classes(), "class")),
              "put one name on each line, in the model's order, and nothing else");
}

}  // namespace

GivenInputs inputs_of(const Description& description) {
  GivenInputs given{{}, description.fixed_inputs};
  for (const Port& port : description.inputs) given.shapes[port.name] = port.shape;
  return given;
}

ModelOptions to_run(ModelOptions options, std::optional<Stage> stage) {
  // New preprocessing is held against the parsed graph, and a late decoder reads it.
  if (stage.value_or(Stage::compiled) == Stage::compiled && !options.preprocessing.any() &&
      !options.parse.decoder) {
    options.purpose = Purpose::running;
  }
  return options;
}

void apply_flags(Description& description, const ModelOptions& options, Reporter& reporter) {
  apply_preprocessing_flags(description, options.preprocessing, reporter);
  apply_camera_flags(description, options.camera, reporter);
  apply_audio_flags(description, options.audio);
  if (options.class_names) set_class_names(description, *options.class_names);
}

ModelFile::ModelFile(const ModelOptions& options, Reporter& reporter, Stage last_needed,
                     FunctionRef<void(Description&)> describe)
    : path_(options.file), paths_{path_}, device_(options.device), winograd_(options.winograd) {
  for (const Path& plugin : options.plugins) capi::load_plugin(paths_.emplace_back(plugin));
  read(options, last_needed, reporter);
  forget_after(std::max(last_needed, Stage::parsed));

  if (kind_ != FileKind::source) {
    const bool asks_for_a_cut = !options.parse.names.empty() ||
                                asks_for_other_tasks(options.parse, description()) ||
                                (!options.parse.cut && !description().cut.empty());
    if (asks_for_a_cut && last_needed != Stage::compiled) {
      cut_again(options.parse, reporter);
    } else {
      apply_to_parsed(options.parse, reporter);
    }
  }
  const std::vector<Port> undescribed = description().inputs;
  if (describe) describe(contents_.description);
  apply_flags(contents_.description, options, reporter);
  check_scales(undescribed, options.purpose, last_needed, reporter);
  if (options.class_names) paths_.push_back(*options.class_names);
  if (options.parse.anchors.size() == 1) paths_.emplace_back(options.parse.anchors[0]);
  settle_choices(options.purpose, reporter);
  apply_target(last_needed, reporter);
}

void ModelFile::read(const ModelOptions& options, Stage last_needed, Reporter& reporter) {
  options.parse.given_inputs();  // A slip in a flag is named before a long read.
  if (is_file(path_ / "model.ewm")) {
    throw Error(
        "wrong-file-kind"_code, cat("`", path_, "` is a folder, not a file"),
        cat("give `", path_ / (last_needed == Stage::compiled ? "model.ewm" : "model.ewa"), "`"));
  }
  refuse_model_folder(path_);
  std::optional<CompiledModel> compiled = open_compiled_model(path_);
  const FileBytes file(path_);
  constexpr int64_t signature_size = 64;
  const bool is_archive = looks_like_archive(file.part(0, signature_size).read());
  std::string bytes = compiled || is_archive ? "" : file.read();
  if (options.may_run_code && is_ultralytics_checkpoint(bytes)) {
    bytes = exported_by_ultralytics(bytes, path_, options.parse.given_inputs(), reporter);
  }
  const auto [kind, format] = is_archive ? ModelFileKind{FileKind::archive}
                              : compiled ? ModelFileKind{FileKind::compiled}
                                         : model_file_kind(bytes, path_);
  kind_ = kind;
  if (kind == FileKind::archive) {
    const bool runs = options.purpose == Purpose::running;
    contents_ = read_archive(file, path_, runs ? ArchivePart::last_graph : ArchivePart::all);
  } else if (kind == FileKind::source) {
    read_source_model(*format, std::move(bytes), options.parse, reporter);
  } else {
    CompiledModel model = compiled ? std::move(*compiled) : read_compiled_model(bytes, path_);
    if (last_needed != Stage::compiled) {
      throw Error("stage-missing"_code,
                  cat("`", path_, "` is a compiled model, which does not keep the earlier stages"),
                  "give the .ewa archive or the source model");
    }
    contents_.description = std::move(model.description);
    contents_.graphs[Stage::compiled] = std::move(model.graph);
    contents_.smaller = std::move(model.smaller);
  }
  if (options.parse.weights && (format == nullptr || !format->takes_weights)) {
    throw Error("usage"_code, cat("--weights is given, but `", path_, "` has its own"),
                "leave it out");
  }
}

void ModelFile::read_source_model(const ModelFormat& format, std::string bytes,
                                  const ParseFlags& flags, Reporter& reporter) {
  SourceFiles& source = contents_.source = {&format, std::move(bytes)};
  if (flags.weights && format.takes_weights) {
    source.external[flags.weights->filename()] = read_file(paths_.emplace_back(*flags.weights));
  }
  const std::vector<InputShapes> sizes = flags.input_shapes();
  parse(flags.given_inputs(), std::span(sizes).first(sizes.size() - 1), flags, reporter);
  for (const auto& [location, content] : source.external) {
    paths_.push_back(path_.parent_path() / location);
  }
}

void ModelFile::check_scales(std::span<const Port> undescribed, Purpose purpose, Stage last_needed,
                             Reporter& reporter) {
  const std::vector<Port>& inputs = description().inputs;
  if (std::ranges::equal(inputs, undescribed, {}, &Port::preprocessing, &Port::preprocessing) ||
      purpose == Purpose::diagnosing) {
    return;
  }
  const bool came_quantized = has_own_scales(contents_.graphs.at(first_stage()));
  if (!came_quantized && last_stage() < Stage::quantized) return;
  std::optional<Error> misfit =
      misfit_with_scales(inputs, came_quantized ? std::span<const Port>() : undescribed,
                         contents_.graphs.at(came_quantized ? first_stage() : last_stage()));
  if (!misfit) return;
  if (came_quantized || purpose != Purpose::building || last_needed == Stage::compiled) {
    throw std::move(*misfit);
  }
  forget_after(Stage::parsed);
  reporter.note("scales-dropped"_code, cat(misfit->what(), ", so it is read as float"),
                "give --calib to quantize it again");
}

void ModelFile::settle_choices(Purpose purpose, Reporter& reporter) {
  Target stored;
  try {
    if (!contents_.choices.is<std::nullptr_t>()) {
      choices_ = from_document<Choices>(contents_.choices);
    }
    stored = target_named(choices_.target);
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("the archive `", path_, "` is damaged: ", cause.what()),
                "copy it again, or remake it from the source model");
  }
  const Target target = device_.target.value_or(stored);
  if (purpose == Purpose::building && stored.chip != nullptr && target.chip == stored.chip) {
    device_.target = target;
    device_.fit = with_placement(choices_.fit, device_.fit);
  }
  const auto placement = [](const FitOptions& fit) {
    return std::tie(fit.run_on_cpu, fit.run_on_npu, fit.rewrite);
  };
  is_made_for_device_ =
      target.chip == stored.chip &&
      (device_.fit.is_default() || placement(device_.fit) == placement(choices_.fit));
  if (target.chip != stored.chip) {
    if (purpose == Purpose::building && choices_.has_precisions()) {
      reporter.note("scales-dropped"_code,
                    cat("the precisions in `", path_, "` were chosen for ", stored.name(),
                        ", and are not used for ", target.name()),
                    "set them again with --precision");
    }
    choices_ = {};
  }
  choices_.target = target.chip != nullptr ? target.arch : target.name();
  choices_.fit = device_.fit;
}

void ModelFile::write_as_archive(Sink sink) {
  contents_.choices = to_document(choices_);
  write_archive(contents_, sink);
}

void ModelFile::forget_after(Stage stage) {
  contents_.graphs.erase(contents_.graphs.upper_bound(stage), contents_.graphs.end());
}

void ModelFile::apply_target(Stage last_needed, Reporter& reporter) {
  const TargetFlags& flags = device_;
  if (!flags.target || flags.target->chip == nullptr) {
    if (flags.fit.is_default()) return;
    throw Error("usage"_code, "nodes can be placed only for an NPU",
                "add --target, or leave out --run-on-cpu, --run-on-npu and --no-rewrite");
  }
  if (!smaller().empty()) {
    throw Error("usage"_code, "an NPU's binary has one shape for each input, and several are given",
                "make a bundle for each shape");
  }
  if (last_needed == Stage::compiled && last_stage() > Stage::parsed) {
    if (is_made_for_device_) return;
    throw Error("usage"_code,
                cat("`", path_, "` is already ", last_stage(), ", and does not say that it is for ",
                    flags.target->name(), flags.fit.is_default() ? "" : " with this placement"),
                "leave out --target to take it as it is, or give it to `convert` or `optimize`");
  }
  fit_ = fit_to(*flags.target, flags);
  if (has_own_scales(contents_.graphs.at(Stage::parsed)) && !has_own_scales(fit_->graph)) {
    reporter.warn("scales-dropped"_code,
                  cat("the model is quantized, but for ", flags.target->name(),
                      " it is dequantized and quantized again, so its results change a little"),
                  "give the float model that it was made from, if you have it");
  }
}

Fitted ModelFile::fit_to(const Target& target, const TargetFlags& flags) const {
  Model model = at(Stage::parsed);
  if (has_own_scales(model.graph) &&
      (flags.calibrates || target.chip->intake != Intake::integers)) {
    model.graph = drop_rounding(std::move(model.graph));
  }
  const ModelFormat* format = source().format;
  const auto opset =
      format != nullptr && format->opset != nullptr ? format->opset(source().model) : std::nullopt;
  return edgewise::fit(model, opset, target, flags.fit);
}

const Graph& ModelFile::placed_graph() const {
  return fit_ ? fit_->graph : contents_.graphs.at(first_stage());
}

Model ModelFile::placed() const { return {description(), placed_graph()}; }

void ModelFile::parse(const GivenInputs& given, std::span<const InputShapes> smaller,
                      const ParseFlags& flags, Reporter& reporter) {
  Model model = parse_source(contents_.source, path_, given, flags, reporter);
  contents_.description = std::move(model.description);
  contents_.graphs[Stage::parsed] = std::move(model.graph);
  add_smaller_sizes(contents_, path_, given, smaller, flags);
}

void ModelFile::cut_again(ParseFlags flags, Reporter& reporter) {
  const Description before = description();
  if (last_stage() >= Stage::quantized && !has_own_scales(contents_.graphs.at(Stage::parsed))) {
    reporter.note("scales-dropped"_code, cat("`", path_, "` is cut again, which makes it float"),
                  "give --calib to quantize it again");
  }
  if (!flags.views && before.views) flags.views = before.views->form;
  if (flags.tasks.empty() && flags.cut) flags.tasks = named_tasks_of(before);
  flags.keep_outputs |= before.dropped_outputs.empty();
  check_inputs(flags);
  for (const Port& port : before.inputs) {
    if (port.state) flags.states.push_back(cat(*port.state, "=", port.name));
  }
  contents_.graphs.clear();
  parse(inputs_of(before),
        mapped(smaller(), [](const Model& one) { return inputs_of(one.description).shapes; }),
        flags, reporter);
  Description& after = contents_.description;
  after.adopt_statements(before);
  if (before.heads_suffice() && !after.heads_suffice() && flags.cut) {
    reporter.warn("decoder-inferred"_code,
                  cat("with this cut, `", path_, "` no longer describes its boxes"),
                  "cut it at its heads, and give --decoder if it had one");
  }
}

void ModelFile::check_inputs(const ParseFlags& flags) const {
  const std::vector<Port>& ports = description().inputs;
  const auto has_port = [&](const std::string& name, const auto& fits) {
    return std::ranges::any_of(ports,
                               [&](const Port& port) { return port.name == name && fits(port); });
  };
  bool agree = true;
  for (const InputShapes& size : flags.input_shapes()) {
    for (const auto& entry : size) {
      agree &= has_port(entry.first, [&](const Port& port) {
        return port.shape == entry.second || contains(port.smaller_shapes, entry.second);
      });
    }
  }
  if (!agree) fail_as_fixed(path_, "its input shapes", "--tensor-shapes");
  for (const auto& entry : flags.state_outputs()) {
    agree &= has_port(entry.first, [&](const Port& port) { return port.state == entry.second; });
  }
  for (const FixedInput& given : flags.given_inputs().fixed) {
    agree &= std::ranges::any_of(description().fixed_inputs, [&](const FixedInput& own) {
      return own.name == given.name && own.values == given.values;
    });
  }
  if (!agree) fail_as_fixed(path_, "its inputs", "--fix-input and --state");
}

void ModelFile::apply_to_parsed(const ParseFlags& flags, Reporter& reporter) {
  const Description& parsed = description();
  check_inputs(flags);
  if (!flags.cut && !parsed.cut.empty()) {
    fail_as_fixed(path_, "its cut and its segments", "--no-cut");
  }
  flags.check();
  if (!flags.names.empty() || flags.zoo ||
      (flags.keep_outputs && !parsed.dropped_outputs.empty()) ||
      (flags.views && parsed.views && flags.views != parsed.views->form)) {
    fail_as_fixed(path_, "its cut, its outputs and the form of its views",
                  "node names, --zoo, --keep-outputs or --views");
  }
  if (asks_for_other_tasks(flags, parsed)) {
    fail_as_fixed(path_, "its cut and its results", "--task");
  }
  if (flags.decoder && parsed.decoders.empty() && !smaller().empty()) {
    fail_as_fixed(path_, "the heads of its sizes", "--decoder");
  }
  for (const Task* task : all_tasks()) task->attach(contents_, flags, path_, reporter);
}

bool ModelFile::adopt_own_scales(Reporter& reporter) {
  auto& graphs = contents_.graphs;
  if (last_stage() > Stage::optimized || !has_own_scales(placed_graph())) return false;
  graphs[Stage::optimized] = at(Stage::optimized).graph;
  verify(graphs[Stage::quantized] = keep_scales(graphs[Stage::optimized], reporter));
  return true;
}

Graph ModelFile::source_graph() const {
  SourceFiles source = contents_.source;
  Reporter already_reported;
  Model model =
      source.format->import(source, path_, inputs_of(description()), already_reported).model;
  order_inputs(model, mapped(description().inputs, &Port::name));
  Builder b;
  b.graph = std::move(model.graph);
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
    const auto found = std::ranges::find_if(values, [&](const Value& v) {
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

Graph ModelFile::compiled(Graph graph) const {
  return winograd_ ? compile(with_winograd(std::move(graph))) : compile(graph);
}

Model ModelFile::release(Stage stage) {
  Model model = at(stage);
  contents_.graphs.clear();
  return model;
}

Model ModelFile::at(Stage stage) const {
  const auto& graphs = contents_.graphs;
  if (graphs.contains(stage)) return {description(), graphs.at(stage)};

  if (stage == Stage::source) return {description(), source_graph()};
  if (stage == Stage::optimized) {
    return {description(), lower_to_convolutions(placed_graph())};
  }
  if (last_stage() < Stage::quantized && has_own_scales(placed_graph())) {
    Reporter already_reported;
    const Graph quantized = keep_scales(at(Stage::optimized).graph, already_reported);
    return {description(), stage == Stage::compiled ? compile(quantized) : quantized};
  }
  if (stage == Stage::compiled) {
    return {description(), compiled(at(std::max(last_stage(), Stage::optimized)).graph)};
  }
  throw Error("stage-missing"_code, cat("`", path_, "` has not been quantized"),
              "quantize it first, with `edgewise optimize --calib PATH`");
}

}  // namespace edgewise
