#include "ir/builder.h"
#include "tasks/detect/heads/decoders.h"
#include "tasks/detect/heads/heads.h"
#include "tasks/detect/heads/output_maps.h"
#include "tasks/detect/heads/tables.h"
#include "tasks/detect/task.h"

namespace edgewise {
namespace {

void note_selection(const RecognisedHeads& heads, Reporter& reporter) {
  const Selection& own = heads.detector.selection;
  if (heads.detector.listing) {
    reporter.note(
        "tail-selection"_code,
        "the graph picks its detections in a way of its own, so its tail is run as it is");
  } else if (heads.selection_unproven) {
    reporter.warn("tail-selection"_code,
                  "the head is recognised, but not the way that the graph then picks its "
                  "detections; decoding suppresses within each class instead",
                  "`run -o DIR` saves the graph's own outputs, to compare with");
  } else if (own.tail == Tail::topk) {
    reporter.note("tail-selection"_code, heads.detector.format
                                             ? "each query gives one object, so decoding keeps the "
                                               "best scores and suppresses nothing"
                                             : "the graph ends in a top-k, so decoding keeps the "
                                               "best scores and suppresses nothing");
  } else if (own.tail == Tail::nms) {
    reporter.note(
        "tail-selection"_code,
        cat("the graph ends in NMS", own.across_classes ? " across classes" : "",
            "; decoding takes its ",
            own.score_threshold ? cat("--score-threshold ", *own.score_threshold, " and ") : "",
            "--iou-threshold ", *own.iou_threshold));
  }
}

std::optional<Heads> queries_without_tail(const Model& model, InputSize input, Evidence& evidence,
                                          Reporter& reporter) try {
  Heads heads = read_queries(model, input, {}, &evidence);
  reporter.note(
      "decoder-inferred"_code,
      cat("reading the outputs as a query detector's, ",
          heads.detector.scoring.background ? "with a softmax whose last class is no object"
                                            : "with a sigmoid for each class"),
      "--decoder detr or rt-detr says otherwise");
  return heads;
} catch (const Invalid&) {
  return std::nullopt;
}

/// The proven heads, or else those of the named decoder.
std::optional<Heads> find_heads(Model& model, const std::optional<DecoderOptions>& named,
                                bool keep_outputs, Reporter& reporter) {
  std::vector<RecognisedHeads> found = recognise_detectors(model);
  const std::optional<InputSize> input = image_input(model.description);
  if (found.empty() && input && (!named || family_of(named->decoder).coding == BoxCoding::table)) {
    if (auto tables = recognise_tables(model, *input)) found.push_back(std::move(*tables));
  }
  if (found.empty()) {
    Evidence evidence(model.description, model.graph);
    if (!named) {
      return input ? queries_without_tail(model, *input, evidence, reporter) : std::nullopt;
    }
    if (!input) {
      throw Error("decoder-mismatch"_code,
                  "--decoder is given, but the model's first input is not an image",
                  "leave it out");
    }
    return read_as(*named, model, *input, evidence, reporter);
  }
  RecognisedHeads main = choose_main_head(model, std::move(found), keep_outputs, reporter);
  if (named && !is_of_family(main.detector, named->decoder)) {
    throw Error("decoder-mismatch"_code,
                cat("--decoder ", named->decoder, " is given, but the model's own tail decodes `",
                    main.detector.box_coding, "` boxes"),
                "leave out --decoder, which is for models without a tail");
  }
  if (named) {
    check_agreement(*named, main.detector);
    reporter.note("decoder-inferred"_code,
                  "the model has its own tail, so its classes, strides and anchors come from that");
  }
  note_selection(main, reporter);
  return main;
}

/// The cut is fixed, so the decoder reads the outputs.
void attach_decoder(Archive& archive, DecoderOptions options, Reporter& reporter) {
  Description& description = archive.description;
  const Graph& first = archive.graphs.begin()->second;
  options.probabilities = std::ranges::any_of(first.nodes, [&](const Node& node) {
    return first.device(node) == Device::host &&
           (node.is(UnaryFunction::sigmoid) || node.as<Softmax>() != nullptr);
  });
  const std::optional<InputSize> input = image_input(description);
  const BoxCoding coding = family_of(options.decoder).coding;
  const bool needs_sigmoids = coding == BoxCoding::anchor || coding == BoxCoding::anchor_exp;
  if (description.heads_suffice() || description.epilogue || !input ||
      (*options.probabilities && needs_sigmoids)) {
    throw Error("decoder-mismatch"_code,
                cat("--decoder ", options.decoder,
                    " cannot read the outputs of this file, whose cut is fixed"),
                "give --decoder when you convert the source model");
  }

  Builder outputs;
  const std::vector<ValueId> with_roles = outputs_with_own_layers(first);
  for (const ValueId id : first.outputs) {
    const ValueId own = outputs.input(first.values[id].name, first.type(id));
    if (contains(with_roles, id)) outputs.graph.outputs.push_back(own);
  }
  Evidence evidence(description, first, [&](ValueId index) { return first.outputs[index]; });
  const Heads heads = read_as(options, {description, outputs.graph}, *input, evidence, reporter);
  description.decoders = {heads.detector};
  for (auto& [stage, graph] : archive.graphs) {
    Builder b;
    b.graph = std::move(graph);
    b.origin.segment = static_cast<int32_t>(b.graph.segments.size()) - 1;
    for (const ValueId index : heads.values) {
      const ValueId id = b.graph.outputs[index];
      const bool turns = b.graph.layout == Layout::nhwc && b.shape(id).rank() == 4;
      const ValueId head = turns ? b.transpose(id, nchw_to_nhwc()) : id;
      b.graph.heads.push_back(head);
    }
    graph = std::move(b.graph);
  }
}

}  // namespace

std::vector<std::string> Detecting::families() const {
  return mapped(names(Family{}), text_of<const char*>);
}

std::vector<std::string> Detecting::families_that_fit(const Model& model) const {
  const std::optional<InputSize> input = image_input(model.description);
  return input ? mapped(decoders_that_fit(model, *input), text_of<Family>)
               : std::vector<std::string>();
}

std::optional<Recognition> Detecting::recognise(Model& model, const ParseFlags& flags,
                                                Reporter& reporter) const {
  const std::optional<DecoderOptions> named = decoder_options(flags);
  const std::optional<Heads> heads =
      flags.cut ? find_heads(model, named, flags.keep_outputs, reporter) : std::nullopt;
  if (!heads) return std::nullopt;
  if (heads->detector.format) {
    return {{heads->detector, heads->values, heads->roles(),
             "the last layers end here; the host makes a table of boxes of them, which is decoded",
             true}};
  }
  return {{heads->detector, heads->values, heads->roles(),
           named ? "these tensors hold the raw values that the named decoder reads"
                 : "these are the last layers before the boxes are decoded, and the decoder "
                   "reproduces the tail from them"}};
}

void Detecting::attach(Archive& archive, const ParseFlags& flags, const Path& path,
                       Reporter& reporter) const {
  const std::optional<DecoderOptions> named = decoder_options(flags);
  if (!named) return;
  const auto* own = archive.description.decoder<Detector>();
  if (own == nullptr || !is_of_family(*own, named->decoder)) {
    return attach_decoder(archive, *named, reporter);
  }
  check_agreement(*named, *own);
  reporter.note("decoder-inferred"_code, cat("`", path, "` already describes its head"));
}

}  // namespace edgewise
