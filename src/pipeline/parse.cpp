#include "pipeline/parse.h"

#include "cut/preprocessing.h"
#include "cut/supplied_inputs.h"
#include "cut/views.h"
#include "data/preprocessing_flags.h"
#include "ir/levels.h"
#include "ir/segments.h"
#include "passes/passes.h"
#include "pipeline/metadata.h"
#include "quantize/kept_scales.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

void state_levels(Model& model) {
  auto& [description, graph] = model;
  const Dataflow flow(graph);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    description.inputs[i].levels = input_levels(graph, flow, graph.inputs[i]);
  }
  for (size_t i = 0; i < graph.outputs.size() && !description.epilogue; ++i) {
    description.outputs[i].levels = output_levels(graph, flow, graph.outputs[i]);
  }
}

/// An input without a batch axis is an image if a convolution reads one of its size.
void find_unbatched_images(Model& model) {
  for (Port& port : model.description.inputs) {
    const Shape batched = with_rank(port.shape, 4);
    const std::optional<Layout> layout =
        port.shape.rank() == 3 && port.items == 1 ? image_layout(batched) : std::nullopt;
    if (!layout || port.state || as_nchw(batched, *layout)[1] != 3) continue;
    for (const Node& node : model.graph.nodes) {
      if (node.as<Conv>() != nullptr &&
          model.graph.shape(node.inputs[0]) == as_nchw(batched, *layout)) {
        port.layout = layout;
      }
    }
  }
}

void note_no_decoder(const Model& model, Reporter& reporter) {
  const std::vector<std::string> families = families_that_fit(model);
  const bool takes_image = !model.description.inputs.empty() && model.description.inputs[0].layout;
  const std::vector<std::string> tasks =
      takes_image && families.empty() ? tasks_that_fit(model) : std::vector<std::string>();
  if (families.empty() && tasks.empty() && model.description.cut.empty()) return;
  std::string help = "`run -o DIR` saves them; docs/detectors.md describes the heads";
  if (!families.empty()) {
    help = "if it is a detector without its tail, name it with --decoder; the shapes fit " +
           join(families);
  } else if (!tasks.empty()) {
    help = "say what the output means with --task " + join(tasks, " or --task ");
  }
  reporter.note("head-not-recognised"_code,
                "found no tail that decodes a known head, so results are the raw outputs", help);
}

void find_decoder_and_cut(Model& model, const ParseFlags& flags, const Metadata& metadata,
                          Reporter& reporter) {
  const std::vector<Recognition> found = recognise_tasks(model, flags, metadata, reporter);
  if (flags.cut) cut_tail(model, found);
  if (!found.empty()) return;
  if (flags.cut) return note_no_decoder(model, reporter);
  reporter.note("head-not-recognised"_code,
                "with --no-cut no head is decoded, so results are the raw outputs",
                "`run -o DIR` saves them");
}

void choose_view_form(Model& model, std::optional<ViewForm> form, Reporter& reporter) {
  std::optional<Views>& views = model.description.views;
  if (!views) {
    if (!form) return;
    throw Error(
        "no-views"_code,
        "--views is given, but no part of the model treats views or batch items independently",
        "leave it out; the frames of a clip that 3-D convolutions mix are not views");
  }
  views->form = form.value_or(ViewForm::per_item);
  const bool folds = views->form == ViewForm::fold;
  if (folds) model.graph = fold_views(model.graph);
  const std::string part = views->independent
                               ? cat("the batch's ", views->count, " items are independent")
                               : cat(views->count, " views are treated alike up to `",
                                     join(views->last_tensors, "`, `"), "`");
  reporter.note("views-found"_code,
                cat(part,
                    folds ? "; they are folded into channels, with grouped convolutions"
                          : cat(", so that part becomes ", views->count, " runs of batch 1",
                                views->independent ? "" : " and the rest runs once"),
                    "; the inputs keep their shapes"),
                folds ? "--views per-item runs that part once for each"
                      : "--views fold makes it one run, exactly, with grouped convolutions");
}

/// A state with free axes takes the shape of its output, as it does from the second run on.
Import import_with_states(SourceFiles& source, const Path& path, GivenInputs given,
                          const std::map<std::string, std::string>& states, Reporter& reporter) {
  if (!states.empty()) {
    Reporter unheard;
    const Description first = source.format->import(source, path, given, unheard).model.description;
    for (const auto& [input, output] : states) {
      const std::optional<size_t> index = first.output_named(output);
      const auto port = std::ranges::find(first.inputs, input, &Port::name);
      if (index && port != first.inputs.end() && port->shape.product() == 1) {
        given.shapes.emplace(input, first.outputs[*index].shape);
      }
    }
  }
  return source.format->import(source, path, given, reporter);
}

}  // namespace

Model parse_source(SourceFiles& source, const Path& path, const GivenInputs& given,
                   const ParseFlags& flags, Reporter& reporter) {
  flags.check();
  const std::optional<ZooDefaults> zoo_defaults =
      flags.zoo ? find_zoo_defaults(*flags.zoo, path.stem().string(), reporter) : std::nullopt;
  Import import = import_with_states(source, path, given, flags.state_outputs(), reporter);
  Model& model = import.model;
  auto& [description, graph] = model;
  graph.segments = zone_segments();
  for (Node& node : graph.nodes) node.origin.move_to(Zone::network);

  state_levels(model);
  tie_states(description, flags.state_outputs());
  find_measures(model, reporter);
  put_supplied_inputs_last(model);
  find_views(model);
  find_unbatched_images(model);
  if (!flags.names.empty()) {
    cut_at_names(import, flags.names);
    if (!description.cut.empty()) description.cut_reason = "--end-node-names puts it here";
  } else if (zoo_defaults && flags.cut) {
    adopt_cut(*zoo_defaults, import, reporter);
  }
  lift_preprocessing(model, reporter);
  graph = simplify(std::move(graph));
  find_decoder_and_cut(model, flags, import.metadata, reporter);
  place_segments(model);
  choose_view_form(model, flags.views, reporter);

  task_of(description).adopt(import.metadata, description, reporter);
  adopt_ultralytics_metadata(import.metadata, description, reporter);
  adopt_carried_metadata(import.metadata, description, reporter);
  if (zoo_defaults) adopt_preprocessing(*zoo_defaults, description, reporter);
  infer_preprocessings_from_graph(description, reporter);
  if (has_own_scales(graph)) {
    reporter.note("scales-kept"_code, "the model is already quantized, and keeps its scales",
                  "`compile` or `convert` it without --calib");
  }
  verify(model);
  return std::move(model);
}

}  // namespace edgewise
