#include "cut/cut.h"

#include <set>

#include "cut/views.h"
#include "ir/segments.h"
#include "tasks/detect/heads/auxiliary.h"
#include "tasks/detect/heads/heads.h"

namespace edgewise {
namespace {

void note_selection(const RecognisedHeads& heads, Reporter& reporter) {
  const Selection& own = heads.detector.selection;
  if (heads.selection_unproven) {
    reporter.warn("tail-selection"_code,
                  "the head is proven, but not the way that the graph then picks its detections; "
                  "decoding suppresses within each class instead",
                  "`run -o DIR` saves the graph's own outputs, to compare with");
  } else if (own.tail == Tail::topk) {
    reporter.note(
        "tail-selection"_code,
        "the graph ends in a top-k, so decoding keeps the best scores and suppresses nothing");
  } else if (own.tail == Tail::nms) {
    reporter.note(
        "tail-selection"_code,
        cat("the graph ends in NMS", own.across_classes ? " across classes" : "",
            "; decoding takes its ",
            own.score_threshold ? cat("--score-threshold ", *own.score_threshold, " and ") : "",
            "--iou-threshold ", *own.iou_threshold));
  }
}

/// The proven heads, or else those of the named decoder.
std::optional<Heads> find_heads(Model& model, const CutOptions& options, Reporter& reporter) {
  std::vector<RecognisedHeads> found = recognise_detectors(model);
  if (found.empty()) {
    if (!options.decoder) return std::nullopt;
    const std::optional<InputSize> input = picture_input(model.description);
    if (!input) {
      throw Error("decoder-mismatch"_code,
                  "--decoder is given, but the model's first input is not a picture",
                  "leave it out");
    }
    return read_as(*options.decoder, model, *input, reporter);
  }
  RecognisedHeads main = choose_main_head(model, std::move(found), options.keep_outputs, reporter);
  if (options.decoder && !is_of_family(main.detector, options.decoder->decoder)) {
    throw Error(
        "decoder-mismatch"_code,
        cat("--decoder ", options.decoder->decoder, " is given, but the model's own tail decodes `",
            main.detector.box_coding, "` boxes"),
        "leave out --decoder, which is for models without a tail");
  }
  if (options.decoder) {
    check_agreement(*options.decoder, main.detector);
    reporter.note("decoder-inferred"_code,
                  "the model has its own tail, so its classes, strides and anchors come from that");
  }
  note_selection(main, reporter);
  return main;
}

void note_no_head(const Model& model, Reporter& reporter) {
  const std::optional<InputSize> input = picture_input(model.description);
  const std::vector<Decoder> fitting =
      input ? decoders_that_fit(model, *input) : std::vector<Decoder>{};
  if (fitting.empty() && model.description.cut.empty()) return;
  reporter.note(
      "head-not-recognised"_code,
      "found no tail that decodes a known head, so results are the raw outputs",
      fitting.empty()
          ? "`run -o DIR` saves them; docs/detectors.md describes the heads"
          : cat("if it is a detector without its tail, name it with --decoder; the shapes fit ",
                join(fitting)));
}

std::string reason_for(const Description& description, bool by_decoder) {
  if (!description.detector) {
    return "the last layers with weights end here; what follows is not a known head, and runs as "
           "it is";
  }
  return by_decoder ? "these tensors hold the raw values that the named decoder reads"
                    : "these are the last layers before the boxes are decoded, and the decoder "
                      "reproduces the tail from them";
}

void cut_after_network(Model& model, const std::optional<Heads>& heads, bool by_decoder) {
  auto& [description, graph] = model;
  Network network(graph);
  network.extend_to(graph.heads);
  network.grow(graph.heads);
  std::vector<CutPoint> points = heads ? heads->describe(network) : std::vector<CutPoint>{};
  if (!description.cut.empty()) {
    for (CutPoint& given : description.cut) {
      const auto same = std::find_if(points.begin(), points.end(), [&](const CutPoint& point) {
        return point.node == given.node;
      });
      if (same != points.end()) {
        given = {given.tensor, given.node, same->role, same->stride, given.shape};
      }
    }
    return;
  }
  if (!heads && !network.tail_computes() && !description.epilogue) return;
  for (const ValueId id : network.ends()) {
    if (std::count(graph.heads.begin(), graph.heads.end(), id) == 0) {
      points.push_back(network.describe(id, Role::features, std::nullopt));
    }
  }
  description.cut = std::move(points);
  description.cut_reason = reason_for(description, by_decoder);
  for (Node& node : graph.nodes) {
    if (!network.contains(node.output)) node.origin.segment = part::tail;
  }
}

}  // namespace

void cut_tail(Model& model, const CutOptions& options, Reporter& reporter) {
  auto& [description, graph] = model;
  std::optional<Heads> heads;
  if (options.cut) {
    heads = find_heads(model, options, reporter);
  }
  if (heads) {
    description.detector = heads->detector;
    graph.heads = heads->values;
    graph = pruned(std::move(graph));
    heads->values = graph.heads;
  } else {
    description.classifier = recognise_classifier(model);
  }
  if (options.cut) cut_after_network(model, heads, options.decoder.has_value());
  if (description.classes() > 0) return;
  if (options.cut) return note_no_head(model, reporter);
  reporter.note("head-not-recognised"_code,
                "with --no-cut no head is decoded, so results are the raw outputs",
                "`run -o DIR` saves them");
}

void place_segments(Model& model) {
  Description& description = model.description;
  Graph& graph = model.graph;
  const Dataflow flow(graph);
  for (const Node& node : graph.nodes) {
    const auto is_lead = [&](ValueId id) {
      return flow.producer(id) != nullptr && flow.producer(id)->origin.segment == part::lead;
    };
    const std::string& name = node.origin.sources.front();
    if (node.origin.segment == part::network &&
        std::any_of(node.inputs.begin(), node.inputs.end(), is_lead) &&
        std::count(description.start_nodes.begin(), description.start_nodes.end(), name) == 0) {
      description.start_nodes.push_back(name);
    }
  }
  const std::vector<bool> repeats = description.views ? per_item_nodes(graph, *description.views)
                                                      : std::vector<bool>(graph.values.size());
  // Such a node takes the other parts of the user's node with it, so that named tensors cross.
  std::set<std::string> on_host;
  for (const Node& node : graph.nodes) {
    if (traits_of(node.op).host_only) on_host.insert(node.origin.sources.back());
  }
  renumber_segments(graph, [&](const Node& node) -> Segment {
    if (node.origin.segment != part::network || on_host.contains(node.origin.sources.back())) {
      return {Device::host};
    }
    return {Device::npu, repeats[node.output] ? description.views->count : 1};
  });
}

std::optional<Classifier> recognise_classifier(const Model& model) {
  const auto& [description, graph] = model;
  if (description.inputs.size() != 1 || !description.inputs[0].layout ||
      graph.outputs.size() != 1 || description.epilogue) {
    return std::nullopt;
  }
  const Type& output = graph.type(graph.outputs[0]);
  const Shape shape = one_of(description.batch(), output.shape);
  const int64_t classes = shape.product();
  if (classes < 1 || !shape.contains(classes)) return std::nullopt;
  const Dataflow flow(graph);
  const Node* last = flow.computing_producer(graph.outputs[0]);
  if (!output.is_real() && !description.outputs[0].levels) return std::nullopt;
  while (!output.is_real() && !last->is(UnaryFunction::fake_quantize)) {
    last = flow.computing_producer(last->inputs[0]);
  }
  while (last != nullptr && last->is(UnaryFunction::fake_quantize)) {
    last = flow.computing_producer(last->inputs[0]);
  }
  if (last == nullptr) return std::nullopt;
  // Without a sigmoid, one number may as well be a regression.
  if (classes == 1) {
    return last->is(UnaryFunction::sigmoid) ? std::optional(Classifier{2, false}) : std::nullopt;
  }
  return Classifier{static_cast<int32_t>(classes),
                    last->as<Softmax>() == nullptr && !last->is(UnaryFunction::sigmoid)};
}

}  // namespace edgewise
