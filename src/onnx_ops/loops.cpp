#include <utility>

#include "base/ceilings.h"
#include "base/supervisor.h"
#include "onnx_ops/spelling.h"
#include "onnx_ops/translator.h"

namespace edgewise::onnx_format {

class Translator::Loop {
 public:
  Loop(Translator& translator, const FileNode& node)
      : t_(translator),
        b_(translator.b),
        c_{b_, node, t_.opset_, {}, {}},
        body_(c_.attribute<std::shared_ptr<const Body>>("body").value_or(nullptr)),
        outer_(t_.loop_) {
    require(body_ != nullptr, "it has no body");
    for (const FileNode& inner : body_->nodes) {
      if (inner.op_type == subgraph_input) parameters_.push_back(inner.outputs.at(0));
    }
    require(c_.node.inputs.size() >= parameters_.size(), "it has fewer inputs than its body");
    if (outer_ == nullptr) t_.loop_ = &node;
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() { t_.loop_ = outer_; }

  std::vector<Bound> count() {
    require(parameters_.size() >= 2 && body_->outputs.size() + 1 >= parameters_.size(),
            "its body lacks inputs or outputs");
    const std::vector<std::string>& inputs = c_.node.inputs;
    const bool has_condition = !inputs[1].empty();
    const int64_t most = inputs[0].empty() ? INT64_MAX : known(inputs[0]);
    const ValueId always = b_.cast(integer_scalar(b_, 1), DType::boolean);
    for (size_t index = 2; index < parameters_.size(); ++index) {
      carried_.push_back(t_.bound_to(inputs[index]));
    }
    bool goes_on = !has_condition || known(inputs[1]) != 0;
    for (int64_t round = 0; round < most && goes_on; ++round) {
      t_.bind(parameters_[0], integer_scalar(b_, round));
      t_.bind(parameters_[1], always);
      run_body(2, 1);
      // The last round's condition may depend on the data.
      goes_on = round + 1 < most && (!has_condition || known(body_->outputs[0]) != 0);
    }
    return results({}, {}, 1);
  }

  std::vector<Bound> scan() {
    require_support(c_.opset >= 9, "the form of opset 8");
    const auto scanned = static_cast<size_t>(c_.integer("num_scan_inputs", 0));
    require(scanned > 0 && scanned <= parameters_.size() &&
                body_->outputs.size() + scanned >= parameters_.size(),
            "`num_scan_inputs` does not fit its body");
    const size_t states = parameters_.size() - scanned;
    for (size_t index = 0; index < states; ++index) {
      carried_.push_back(t_.bound_to(c_.node.inputs[index]));
    }
    const Integers axes = listed("scan_input_axes", scanned);
    const Integers backwards = listed("scan_input_directions", scanned);
    std::optional<int64_t> length;
    for (int64_t round = 0; round < length.value_or(1); ++round) {
      for (size_t index = 0; index < scanned; ++index) {
        const ValueId x = t_.find(c_.node.inputs[states + index]);
        const int axis = normalized_axis(axes[index], b_.shape(x).rank());
        require(b_.shape(x)[axis] == length.value_or(b_.shape(x)[axis]),
                "its inputs differ in length");
        length = b_.shape(x)[axis];
        t_.bind(parameters_[states + index],
                without_axis(
                    b_, sliced(b_, x, axis, backwards[index] != 0 ? *length - 1 - round : round, 1),
                    axis));
      }
      run_body(0, 0);
    }
    return results(listed("scan_output_axes", gathered_.size()),
                   listed("scan_output_directions", gathered_.size()), 0);
  }

 private:
  int64_t known(const std::string& name) const {
    const Tensor* tensor = b_.graph.constant(t_.find(name));
    if (tensor == nullptr) throw NeedsValue(cat("`", name, "` is computed at run time"));
    require(tensor->elements() == 1, "`", name, "` is not one value");
    return tensor->converted(DType::int64).values<int64_t>()[0];
  }

  Integers listed(std::string_view name, size_t count) const {
    Integers values = c_.attribute<Integers>(name).value_or(Integers(count));
    require(values.size() == count, "`", name, "` has the wrong length");
    return values;
  }

  /// What is carried begins at those of the body's inputs and outputs.
  void run_body(size_t first_input, size_t first_output) {
    stop_if_cancelled();
    t_.unrolled_ += std::ssize(body_->nodes);
    require_within(Ceiling::nodes, t_.unrolled_, "its loops have ", t_.unrolled_, " nodes or more");
    for (size_t index = 0; index < carried_.size(); ++index) {
      t_.bind_to(parameters_[first_input + index], carried_[index]);
    }
    for (const FileNode& inner : body_->nodes) {
      if (inner.op_type != subgraph_input) t_.convert(inner);
    }
    const auto outputs = std::span(body_->outputs).subspan(first_output);
    for (size_t index = 0; index < carried_.size(); ++index) {
      carried_[index] = t_.bound_to(outputs[index]);
    }
    gathered_.resize(outputs.size() - carried_.size());
    for (size_t index = 0; index < gathered_.size(); ++index) {
      gathered_[index].push_back(t_.find(outputs[carried_.size() + index]));
    }
  }

  std::vector<Bound> results(Integers axes, Integers backwards, size_t first_output) {
    gathered_.resize(body_->outputs.size() - first_output - carried_.size());
    axes.resize(gathered_.size());
    backwards.resize(gathered_.size());
    std::vector<Bound> all = carried_;
    for (size_t index = 0; index < gathered_.size(); ++index) {
      std::vector<ValueId>& parts = gathered_[index];
      if (backwards[index] != 0) std::ranges::reverse(parts);
      all.emplace_back(
          parts.empty()
              ? zeros(b_, {0})
              : stacked(b_, parts, normalized_axis(axes[index], b_.shape(parts[0]).rank() + 1)));
    }
    return all;
  }

  Translator& t_;
  Builder& b_;
  Conversion c_;
  std::shared_ptr<const Body> body_;
  const FileNode* outer_;
  std::vector<std::string> parameters_;
  std::vector<Bound> carried_;
  std::vector<std::vector<ValueId>>
      gathered_;  ///< For each output that has a part from each round.
};

void Translator::unroll(const FileNode& node) {
  std::vector<Bound> results =
      node.op_type == "Loop" ? Loop(*this, node).count() : Loop(*this, node).scan();
  require(node.outputs.size() <= results.size(), "it has more outputs than its body");
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    if (!node.outputs[index].empty()) bind_to(node.outputs[index], std::move(results[index]));
  }
}

}  // namespace edgewise::onnx_format
