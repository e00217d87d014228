#include "diagnose/parser_changes.h"

#include <set>

#include "cut/network.h"
#include "cut/supplied_inputs.h"
#include "data/arrays.h"
#include "passes/passes.h"
#include "pipeline/stage_run.h"

namespace edgewise {
namespace {

std::vector<int64_t> sorted_sizes(const Shape& shape) {
  const Shape sizes = squeezed(shape);
  std::vector<int64_t> all(sizes.begin(), sizes.end());
  std::ranges::sort(all);
  return all;
}

/// The tensor in that shape, as it is or with its channels moved last.
std::optional<Tensor> in_shape(const Tensor& tensor, const Shape& shape, bool has_channels_last) {
  const bool turns = tensor.shape().rank() == 4 && !has_channels_last &&
                     permute(tensor.shape(), nchw_to_nhwc()) == shape;
  if (turns) return transposed(tensor, nchw_to_nhwc());
  return squeezed(tensor.shape()) == squeezed(shape) ? std::optional(tensor.reshaped(shape))
                                                     : std::nullopt;
}

class ParserComparison {
 public:
  ParserComparison(Import source, Import parsed, const Description& own)
      : source_(std::move(source)),
        parsed_(std::move(parsed)),
        own_(own),
        graph_(source_.model.graph) {
    for (const SourceNode& node : parsed_.nodes) {
      named_.insert(node.originals.begin(), node.originals.end());
    }
    for (const Port& output : parsed_.model.description.outputs) {
      const auto layer = std::ranges::find_if(parsed_.nodes, [&](const SourceNode& node) {
        return contains(node.outputs, output.name);
      });
      const auto last =
          std::find_if(graph_.nodes.rbegin(), graph_.nodes.rend(), [&](const Node& node) {
            return layer != parsed_.nodes.end() && contains(layer->originals, name_of(node));
          });
      if (last != graph_.nodes.rend()) ends_.push_back(&*last);
    }
  }

  bool shares_names() const { return ends_.size() == parsed_.model.description.outputs.size(); }

  std::vector<ParserChange> changes() const {
    std::vector<ParserChange> all;
    for (const Port& port : parsed_.model.description.inputs) {
      if (const auto index = input_for(port)) {
        compare_shapes(own_.inputs[*index].name, own_.inputs[*index].shape, port.shape, all);
      }
    }
    for (size_t index = 0; index < ends_.size(); ++index) {
      const Shape& own = graph_.shape(ends_[index]->output);
      const Shape& theirs = parsed_.model.description.outputs[index].shape;
      if (own.product() != theirs.product()) {
        compare_shapes(name_of(*ends_[index]), own, theirs, all);
      }
    }
    add_dropped(all);
    const std::vector<std::string> theirs =
        mapped(ends_, [](const Node* node) { return name_of(*node); });
    const std::vector<std::string> ours = mapped(own_.cut, &CutPoint::node);
    if (!ours.empty() && !std::ranges::is_permutation(theirs, ours)) {
      all.push_back(
          {ChangeKind::other_end_nodes,
           cat("it ends at ", join(theirs, " "), ", and Edgewise's cut is at ", join(ours, " ")),
           theirs});
    }
    return all;
  }

  /// Throws Invalid if they cannot be compared.
  void compare_results(std::span<const Sample> samples, Agreement& agreement) const {
    const std::vector<ValueId> ids = mapped(ends_, &Node::output);
    const Graph part = subgraph(graph_, graph_.inputs, ids);
    require(!has_undefined(part) && !has_undefined(parsed_.model.graph),
            "some layers cannot be run");
    Description bare;
    bare.inputs = source_.model.description.inputs;
    const Runner ours({bare, part}, Stage::source);
    const Runner theirs({parsed_.model.description, simplify(parsed_.model.graph)}, Stage::parsed);
    Session our_run(ours, 1);
    Session their_run(theirs, 1);
    for (size_t index = 0; index < samples.size(); ++index) {
      our_run.run(samples[index].inputs, true);
      const std::vector<Tensor> inputs =
          mapped(parsed_.model.description.inputs, [&](const Port& port) {
            const std::optional<size_t> own = input_for(port);
            const auto input = own ? in_shape(samples[index].inputs[*own].converted(DType::float32),
                                              port.shape, own_.inputs[*own].layout == Layout::nhwc)
                                   : std::nullopt;
            require(input.has_value(), "its input `", port.name, "` is none of the model's");
            return *input;
          });
      their_run.run(inputs, true);
      agreement.begin(index);
      for (size_t output = 0; output < ids.size(); ++output) {
        const Tensor found(their_run.output(output));
        const auto expected = in_shape(Tensor(our_run.output(output)).converted(DType::float32),
                                       found.shape(), false);
        require(expected.has_value(), "its output for `", name_of(*ends_[output]),
                "` has another shape");
        agreement.add(name_of(*ends_[output]), found, *expected);
      }
    }
  }

 private:
  static const std::string& name_of(const Node& node) { return node.origin.sources.back(); }

  std::optional<size_t> input_for(const Port& port) const {
    const auto layer = std::ranges::find(parsed_.nodes, port.name, &SourceNode::name);
    for (size_t index = 0; index < own_.inputs.size() && layer != parsed_.nodes.end(); ++index) {
      if (contains(layer->originals, own_.inputs[index].name)) return index;
    }
    return own_.inputs.size() == 1 && parsed_.model.description.inputs.size() == 1
               ? std::optional<size_t>(0)
               : std::nullopt;
  }

  static void compare_shapes(const std::string& name, const Shape& own, const Shape& theirs,
                             std::vector<ParserChange>& all) {
    const std::vector<int64_t> ours = sorted_sizes(own);
    const std::vector<int64_t> kept = sorted_sizes(theirs);
    if (ours == kept) return;
    const bool is_lost = kept.size() < ours.size();
    all.push_back({is_lost ? ChangeKind::lost_axis : ChangeKind::other_shape,
                   cat("`", name, "` has the shape ", own, ", and there ", theirs,
                       is_lost ? ": an axis is lost" : "")});
  }

  /// What computes something on the way to its ends, and layers with weights anywhere.
  void add_dropped(std::vector<ParserChange>& all) const {
    const std::vector<bool> needed = needed_for(graph_, mapped(ends_, &Node::output));
    const Network network(graph_);
    std::vector<std::string> before;
    std::vector<std::string> after;
    for (const Node& node : graph_.nodes) {
      const bool is_layer =
          network.contains(node.output) &&
          count_macs(node.op, graph_.types(node.inputs), graph_.type(node.output)) > 0;
      const bool counts = needed[node.output] ? !traits_of(node.op).moves_data : is_layer;
      std::vector<std::string>& list = needed[node.output] ? before : after;
      if (counts && !named_.contains(name_of(node)) &&
          (list.empty() || list.back() != name_of(node))) {
        list.push_back(name_of(node));
      }
    }
    if (!before.empty()) {
      all.push_back(
          {ChangeKind::dropped_nodes,
           cat("none of its layers is made of ", counted(before.size(), "node"), " before its end"),
           before});
    }
    if (!after.empty()) {
      all.push_back({ChangeKind::dropped_nodes,
                     cat("it leaves out ", counted(after.size(), "layer"),
                         " with weights, which the host would have to run"),
                     after});
    }
  }

  Import source_;
  Import parsed_;
  const Description& own_;
  const Graph& graph_;
  std::set<std::string> named_;    ///< The source's nodes that its layers are made of.
  std::vector<const Node*> ends_;  ///< For each of its outputs.
};

}  // namespace

std::vector<ParserChange> compare_with_parsed(const ModelFile& file, const Path& path,
                                              const Path& parsed, std::span<const Sample> samples,
                                              Agreement& agreement, Reporter& reporter) {
  SourceFiles own = file.source();
  SourceFiles theirs = read_source(parsed).second;
  if (own.format == nullptr || theirs.format == nullptr) {
    throw Error("wrong-file-kind"_code,
                "--against compares source models, and one of these is compiled",
                "give the source model, and the .har that was made from it");
  }
  Reporter already_reported;
  Import source = own.format->import(own, path, inputs_of(file.description()), already_reported);
  order_inputs(source.model, mapped(file.description().inputs, &Port::name));
  const ParserComparison comparison(
      std::move(source), theirs.format->import(theirs, parsed, {}, reporter), file.description());
  if (!comparison.shares_names()) {
    throw Error("input-mismatch"_code, cat("`", parsed, "` does not end at nodes of `", path, "`"),
                "give the very file that the parser was given, and its .har");
  }
  try {
    comparison.compare_results(samples, agreement);
  } catch (const Invalid& cause) {
    reporter.note("check-skipped"_code,
                  cat("the results of `", parsed, "` are not compared: ", cause.what()));
  }
  return comparison.changes();
}

}  // namespace edgewise
