#include "tasks/detect/heads/tables.h"

#include "cut/views.h"
#include "ir/emulator.h"
#include "tasks/detect/heads/level_proof.h"
#include "tasks/detect/heads/selection.h"

namespace edgewise {
namespace {

constexpr Scoring with_no_object{
    .activation = Activation::softmax, .background = true, .background_last = true};

/// The columns of a float tensor with a row for each of `rows` candidates, or 0.
int64_t columns_of(const Graph& graph, ValueId id, int64_t rows) {
  const Shape sizes = long_axes(graph.shape(id));
  const bool fits = graph.type(id).dtype == DType::float32 && graph.constant(id) == nullptr &&
                    !graph.values[id].name.empty() && sizes.rank() <= 2 && sizes.contains(rows);
  return fits ? sizes.product() / rows : 0;
}

struct TablePair {
  ValueId boxes = 0;
  ValueId scores = 0;
  int64_t rows = 0;
  bool classes_first = false;

  std::vector<ValueId> ends() const { return {boxes, scores}; }

  Heads heads(const Graph& graph, const BoxFormat& format, const Scoring& scoring) const {
    const int64_t columns = columns_of(graph, scores, rows);
    Heads result;
    Detector& detector = result.detector;
    detector.classes = static_cast<int32_t>(columns - (scoring.background ? 1 : 0));
    detector.strides = {1};
    detector.box_coding = BoxCoding::table;
    detector.format = format;
    detector.scoring = scoring;
    detector.grids = {{1,
                       static_cast<int32_t>(rows),
                       1,
                       {1, 1},
                       {},
                       {{Role::box, boxes, 0, 0, 0, 4, 1},
                        {Role::classes, scores, 0, 0, 0, classes_first ? 1 : columns,
                         classes_first ? rows : 1}}}};
    return result;
  }
};

BoxFormat in_shares(InputSize input) {
  return {.unit = {static_cast<float>(input[0]), static_cast<float>(input[1])}};
}

/// Queries come from dense layers, where a grid's cells come from convolutions.
bool follows_dense_layer(const Graph& graph, const Dataflow& flow, ValueId id, int depth = 3) {
  const Node* node = flow.computing_producer(id);
  if (node == nullptr || depth == 0) return false;
  if (node->as<MatMul>() != nullptr) return graph.constant(node->inputs[1]) != nullptr;
  return (node->is(BinaryFunction::add) || node->is(UnaryFunction::fake_quantize)) &&
         std::ranges::any_of(node->inputs, [&](ValueId own) {
           return follows_dense_layer(graph, flow, own, depth - 1);
         });
}

bool follows_sigmoid(const Dataflow& flow, ValueId id) {
  const Node* node = flow.computing_producer(id);
  return node != nullptr && node->is(UnaryFunction::sigmoid);
}

std::optional<RecognisedHeads> prove_queries(const Model& model, InputSize input,
                                             const TablePair& pair, const Scoring& scoring) try {
  const std::vector<ValueId> ends = pair.ends();
  const TailProber tail(model, ends, 1);
  // Any table can pass through a tail as it is.
  if (!tail.has_tables() ||
      !(tail.selects() || follows_sigmoid(Dataflow(model.graph), pair.boxes))) {
    return std::nullopt;
  }
  RecognisedHeads heads{pair.heads(model.graph, in_shares(input), scoring)};
  Detector& detector = heads.detector;
  if (detector.classes < 1 || !LevelProver(tail, ends, input).prove(detector, 0)) {
    return std::nullopt;
  }
  if (tail.selects() &&
      prove_selection(detector, model, tail, ends, input) > SelectionProof::listed) {
    return std::nullopt;
  }
  if (detector.selection.tail == Tail::dense) detector.selection.tail = Tail::topk;
  return heads;
} catch (const Invalid&) {
  return std::nullopt;
}

std::optional<RecognisedHeads> recognise_queries(const Model& model, InputSize input) {
  const Graph& graph = model.graph;
  const Dataflow flow(graph);
  const Network network(graph);
  int trials = 24;
  for (const Node& node : graph.nodes) {
    const bool is_softmax = node.as<Softmax>() != nullptr;
    const Shape sizes = long_axes(graph.shape(node.output));
    if ((!is_softmax && !node.is(UnaryFunction::sigmoid)) || network.contains(node.output) ||
        sizes.rank() == 0 || columns_of(graph, node.inputs[0], sizes[0]) == 0 ||
        !follows_dense_layer(graph, flow, node.inputs[0])) {
      continue;
    }
    const std::vector<bool> from_scores = downstream_of(graph, node.inputs);
    for (const Node& other : graph.nodes) {
      const TablePair pair{other.output, node.inputs[0], sizes[0]};
      const bool is_raw = other.as<Unary>() == nullptr &&
                          std::ranges::any_of(flow.consumers(other.output), [](const Node* reader) {
                            return reader->is(UnaryFunction::sigmoid);
                          });
      if (network.contains(pair.boxes) || from_scores[pair.boxes] || is_raw ||
          graph.shape(pair.boxes).rank() == 0 || graph.shape(pair.boxes).back() != 4 ||
          columns_of(graph, pair.boxes, pair.rows) != 4 || --trials < 0) {
        continue;
      }
      if (auto heads = prove_queries(model, input, pair, is_softmax ? with_no_object : Scoring())) {
        return heads;
      }
    }
  }
  return std::nullopt;
}

/// What the graph's first suppression reads, from before any scaling to the image.
std::optional<TablePair> suppressed_tables(const Model& model) {
  const Graph& graph = model.graph;
  std::optional<TablePair> pair;
  for (const Node& node : graph.nodes) {
    if (node.as<SelectDetections>() != nullptr) {
      pair = {node.inputs[0], node.inputs[1], graph.shape(node.inputs[0])[0]};
    }
  }
  if (const auto& epilogue = model.description.epilogue) {
    const auto node = std::ranges::find(epilogue->body.nodes, "NonMaxSuppression",
                                        &onnx_format::FileNode::op_type);
    if (node == epilogue->body.nodes.end() || node->inputs.size() < 2) return std::nullopt;
    const auto passed = [&](const std::string& name) {
      const auto found = std::ranges::find(epilogue->inputs, name);
      require(found != epilogue->inputs.end(), "it reads what depends on the data");
      return graph.outputs[found - epilogue->inputs.begin()];
    };
    const ValueId boxes = passed(node->inputs[0]);
    pair = {boxes, passed(node->inputs[1]), graph.type(boxes).elements() / 4, true};
  }
  if (!pair || pair->rows < 2) return std::nullopt;
  const std::vector<bool> scaled = downstream_of(graph, std::span(graph.inputs).subspan(1));
  const Dataflow flow(graph);
  while (model.description.given_inputs() == 1 && !model.description.has_state() &&
         scaled[pair->boxes] && flow.producer(pair->boxes) != nullptr) {
    pair->boxes = flow.producer(pair->boxes)->inputs[0];
  }
  return columns_of(graph, pair->boxes, pair->rows) == 4 &&
                 columns_of(graph, pair->scores, pair->rows) > 0
             ? pair
             : std::nullopt;
}

/// With all logits zero, boxes lie on their cells, and those run along x first.
BoxFormat format_of_table(const Graph& graph, ValueId boxes, InputSize input) {
  const Graph part = subgraph(graph, Network(graph).ends(), {&boxes, 1});
  const Tensor table = emulate(
      part, mapped(part.types(part.inputs), [](const Type& type) { return Tensor(type); }))[0];
  const std::span numbers = table.values<float>();
  BoxFormat format{.corners = true};
  for (size_t at = 0; at < numbers.size(); at += 4) {
    format.corners &= numbers[at] <= numbers[at + 2] && numbers[at + 1] <= numbers[at + 3];
  }
  std::array<int64_t, 2> returns{};
  float farthest = 0;
  std::array<float, 4> last{};
  for (size_t at = 0; at < numbers.size(); at += 4) {
    const auto box =
        centred(format.box({numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3]}));
    farthest = std::max({farthest, box[0], box[1]});
    for (size_t axis = 0; axis < 2; ++axis) {
      returns[axis] += box[axis] < last[axis] - farthest / 2 ? 1 : 0;
    }
    last = box;
  }
  const auto side = static_cast<float>(std::max(input[0], input[1]));
  const bool are_shares = std::abs(farthest - 1) < 0.3F;
  require(std::max(returns[0], returns[1]) > 2 * std::min(returns[0], returns[1]) &&
              (are_shares || std::abs(farthest / side - 1) < 0.3F),
          "the boxes lie on no grid");
  format.y_first = returns[1] > returns[0];
  if (are_shares) format.unit = in_shares(input).unit;
  return format;
}

std::optional<RecognisedHeads> recognise_suppressed(const Model& model, InputSize input) try {
  const std::optional<TablePair> pair = suppressed_tables(model);
  if (!pair) return std::nullopt;
  const std::vector<ValueId> ends = pair->ends();
  RecognisedHeads heads{pair->heads(model.graph, format_of_table(model.graph, pair->boxes, input),
                                    {Activation::none})};
  const SelectionProof proof =
      prove_selection(heads.detector, model, TailProber(model, ends, 1), ends, input);
  return proof <= SelectionProof::listed ? std::optional(heads) : std::nullopt;
} catch (const Invalid&) {
  return std::nullopt;
}

}  // namespace

std::optional<RecognisedHeads> recognise_tables(const Model& model, InputSize input) {
  if (batch_at_ends(model) > 1) return std::nullopt;
  std::optional<RecognisedHeads> heads = recognise_queries(model, input);
  if (!heads) heads = recognise_suppressed(model, input);
  if (heads) heads->number_heads();
  return heads;
}

Heads read_queries(const Model& model, InputSize input, std::optional<Family> family,
                   Evidence* evidence) {
  const Graph& graph = model.graph;
  const Dataflow flow(graph);
  const auto is_list = [&](ValueId id) {
    const Shape& shape = graph.shape(id);
    return shape.rank() == 3 && shape[0] == 1 && shape[1] > 1 &&
           columns_of(graph, id, shape[1]) > 0 && !model.description.epilogue;
  };
  const auto is_logits = [&](ValueId id) {
    return follows_dense_layer(graph, flow, id) || (family && flow.producer(id) == nullptr);
  };
  const auto scores = std::ranges::find_if(graph.outputs, [&](ValueId id) {
    return is_list(id) && is_logits(id) &&
           (flow.producer(id) != nullptr || graph.shape(id)[2] != 4);
  });
  require(scores != graph.outputs.end(), "no output has a dense layer's logits for each query");
  const int64_t rows = graph.shape(*scores)[1];
  const auto boxes = std::ranges::find_if(graph.outputs, [&](ValueId id) {
    return id != *scores && is_list(id) && graph.shape(id) == Shape{1, rows, 4};
  });
  require(boxes != graph.outputs.end(), "no output has a box for each query");
  if (!family) {
    require(evidence != nullptr && evidence->lies_within(*boxes, -0.5F, 1.5F),
            "the boxes are not shares of the image");
    const int64_t columns = graph.shape(*scores)[2];
    const auto typical = [&](int64_t first, int64_t count) {
      return evidence->typical_logit({*scores, count, 1, rows, {{}, 0, first, 0, 0, columns, 1}})
          .value_or(NAN);
    };
    // Most queries find nothing, which is a class of its own or a low logit for all.
    const float classes = typical(0, std::max<int64_t>(columns - 1, 1));
    const float last = typical(columns - 1, 1);
    require(last > std::max(classes + 2, 0.0F) || std::max(classes, last) < -1.5F,
            "the logits are not a trained detector's");
    family = last > 0 ? Family::detr : Family::rt_detr;
  }
  Heads heads = TablePair{*boxes, *scores, rows}.heads(
      graph, in_shares(input), family == Family::detr ? with_no_object : Scoring());
  require(heads.detector.classes > 0, "no channels are left for classes");
  heads.detector.selection = {.tail = Tail::topk,
                              .score_threshold = {},
                              .iou_threshold = {},
                              .max_detections = {},
                              .max_per_class = {},
                              .every_class = family != Family::detr};
  heads.number_heads();
  return heads;
}

}  // namespace edgewise
