#include "tasks/detect/late_decoder.h"

#include "ir/builder.h"
#include "tasks/detect/heads/heads.h"

namespace edgewise {

void attach_decoder(Archive& archive, DecoderOptions options, Reporter& reporter) {
  Description& description = archive.description;
  const Graph& first = archive.graphs.begin()->second;
  options.probabilities =
      std::any_of(first.nodes.begin(), first.nodes.end(), [&](const Node& node) {
        return first.device(node) == Device::host &&
               (node.is(UnaryFunction::sigmoid) || node.as<Softmax>() != nullptr);
      });
  const std::optional<InputSize> input = picture_input(description);
  if (description.detector || description.epilogue || !input ||
      (*options.probabilities && options.decoder == Decoder::yolov5)) {
    throw Error("decoder-mismatch"_code,
                cat("--decoder ", options.decoder,
                    " cannot read the outputs of this file, whose cut is fixed"),
                "give --decoder when you convert the source model");
  }

  Builder outputs;
  for (const ValueId id : first.outputs) {
    outputs.graph.outputs.push_back(outputs.input(first.values[id].name, first.type(id)));
  }
  const Heads heads = read_as(options, {description, outputs.graph}, *input, reporter);
  description.detector = heads.detector;
  description.classifier.reset();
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

}  // namespace edgewise
