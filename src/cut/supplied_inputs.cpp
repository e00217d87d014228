#include "cut/supplied_inputs.h"

#include <random>

#include "cut/network.h"
#include "ir/emulator.h"

namespace edgewise {
namespace {

/// What follows from some small inputs, on random numbers for all else that it reads.
class SizeProbe {
 public:
  SizeProbe(const Graph& graph, std::vector<ValueId> inputs) {
    const std::vector<bool> follows = downstream_of(graph, inputs);
    std::vector<ValueId> tables;
    for (const Node& node : graph.nodes) {
      if (!follows[node.output]) continue;
      const Shape& shape = graph.shape(node.output);
      if (graph.type(node.output).dtype == DType::float32 && shape.contains(4) &&
          shape.product() > 4) {
        tables.push_back(node.output);
      }
      for (const ValueId id : node.inputs) {
        if (!follows[id] && graph.constant(id) == nullptr && !contains(inputs, id)) {
          inputs.push_back(id);
        }
      }
    }
    part_ = subgraph(graph, inputs, tables);
    // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
    std::minstd_rand random;
    for (const Type& type : part_.types(part_.inputs)) {
      Tensor& tensor = values_.emplace_back(type);
      if (type.dtype != DType::float32) continue;
      for (float& value : tensor.mutable_values<float>()) {
        value = 1.5F + static_cast<float>(random() % 1024) / 1024;
      }
    }
  }

  void set(size_t input, std::span<const float> values) {
    values_[input] =
        Tensor::floats(values_[input].shape(), values).converted(values_[input].type().dtype);
  }

  /// For x and y, the factor by which boxes change in the last table that holds some, if that
  /// element is doubled: 2, 0.5, or else 1.
  Point effect(size_t input, int64_t element) const {
    std::vector<Tensor> changed = values_;
    Tensor doubled = Tensor(values_[input].view()).converted(DType::float32);
    doubled.mutable_values<float>()[element] *= 2;
    changed[input] = doubled.converted(values_[input].type().dtype);
    const std::vector<Tensor> before = emulate(part_, values_);
    const std::vector<Tensor> after = emulate(part_, changed);
    for (size_t index = before.size(); index-- > 0;) {
      const std::array<float, 4> all = factors(before[index], after[index]);
      if (all[0] == all[2] && all[1] == all[3] && all[0] != all[1]) return {all[0], all[1]};
    }
    return {1, 1};
  }

 private:
  /// What most numbers of each column change by.
  static std::array<float, 4> factors(const Tensor& before, const Tensor& after) {
    int axis = before.shape().rank() - 1;
    while (before.shape()[axis] != 4) --axis;
    const int64_t step = AroundAxis(before.shape(), axis).inner;
    std::array<float, 4> found{1, 1, 1, 1};
    for (const float factor : {2.0F, 0.5F}) {
      std::array<int64_t, 4> votes{};
      for (int64_t i = 0; i < before.elements(); ++i) {
        const float old = before.values<float>()[i];
        if (old != 0) {
          votes[i / step % 4] += std::abs(after.values<float>()[i] / old - factor) < 0.02F ? 1 : -1;
        }
      }
      for (size_t column = 0; column < 4; ++column) {
        if (votes[column] > 0) found[column] = factor;
      }
    }
    return found;
  }

  Graph part_;
  std::vector<Tensor> values_;
};

/// The inputs of two numbers that no layer reads.
std::vector<size_t> small_inputs_of_the_tail(const Model& model) {
  const auto& [description, graph] = model;
  const std::vector<bool> in_network = needed_for(graph, Network(graph).ends());
  std::vector<size_t> found;
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const ValueId id = graph.inputs[index];
    if (graph.type(id).elements() == 2 && !in_network[id] && !description.inputs[index].state) {
      found.push_back(index);
    }
  }
  return found;
}

/// Throws Invalid if an element is no measure.
std::vector<std::vector<Measure>> measures_of(const Graph& graph,
                                              const std::vector<ValueId>& inputs,
                                              const Port& image) {
  SizeProbe probe(graph, inputs);
  for (size_t input = 0; input < inputs.size(); ++input) probe.set(input, std::array{1.0F, 1.0F});
  std::vector<std::vector<Measure>> all(inputs.size());
  bool has_scale = false;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (const int64_t element : {0, 1}) {
      const auto [x, y] = probe.effect(input, element);
      require((x == 1) != (y == 1), "it moves no boxes");
      has_scale |= x * y < 1;
      const std::array kinds = x * y < 1 ? std::array{Measure::x_scale, Measure::y_scale}
                                         : std::array{Measure::width, Measure::height};
      all[input].push_back(kinds[x == 1 ? 1 : 0]);
    }
  }
  // A size that goes with a scale, or that only clips, is the input's own.
  const auto side = static_cast<float>(std::min(image.image_size()[1], image.image_size()[2]));
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (all[input][0] < Measure::width) continue;
    probe.set(input, std::array{side, side});
    if (!has_scale && probe.effect(input, 0) != Point{1, 1}) continue;
    for (Measure& own : all[input]) {
      own = own == Measure::width ? Measure::input_width : Measure::input_height;
    }
  }
  return all;
}

}  // namespace

void tie_states(Description& description, const std::map<std::string, std::string>& outputs) {
  for (const auto& [name, output] : outputs) {
    const auto port = std::ranges::find(description.inputs, name, &Port::name);
    const std::optional<size_t> index = description.output_named(output);
    if (port == description.inputs.end() || !index) {
      throw Error("input-mismatch"_code,
                  cat("--state ", output, "=", name, " does not name an output and a free input"),
                  cat("the outputs are: ", join(mapped(description.outputs, &Port::name))));
    }
    const Port& own = description.outputs[*index];
    if (own.shape != port->shape || own.dtype != port->dtype ||
        (own.levels && port->levels && own.levels != port->levels)) {
      throw Error(
          "input-mismatch"_code,
          cat("the output `", output, "` is ", own.dtype, own.shape, ", and the input `", name,
              "` ", port->dtype, port->shape,
              own.shape == port->shape && own.dtype == port->dtype ? " with another scale" : ""),
          "pair each state with its own input");
    }
    port->state = output;
    port->layout.reset();
  }
  if (!outputs.empty() && description.given_inputs() == 0) {
    throw Error("input-mismatch"_code, "--state leaves the model no input to be given",
                "leave out the one for the samples");
  }
}

void find_measures(Model& model, Reporter& reporter) try {
  std::vector<Port>& ports = model.description.inputs;
  if (model.description.given_inputs() < 2) return;
  const std::vector<size_t> small = small_inputs_of_the_tail(model);
  const auto image = std::ranges::find_if(
      ports, [](const Port& port) { return port.map_layout() && !port.state; });
  if (small.empty() || small.size() + 1 != model.description.given_inputs() ||
      image == ports.end()) {
    return;
  }
  const auto all = measures_of(
      model.graph, mapped(small, [&](size_t index) { return model.graph.inputs[index]; }), *image);
  for (size_t i = 0; i < small.size(); ++i) {
    ports[small[i]].measures = all[i];
    reporter.note("input-filled"_code,
                  cat("the input `", ports[small[i]].name, "` holds the image's ",
                      join(all[i], " and "), ", so it is filled in"));
  }
} catch (const Invalid&) {
  // Those inputs are something else, and must be given.
}

void order_inputs(Model& model, std::span<const std::string> names) {
  std::vector<Port>& ports = model.description.inputs;
  require(names.size() == ports.size(), "the source model has other inputs");
  for (size_t index = 0; index < names.size(); ++index) {
    const auto at = std::ranges::find(ports.begin() + static_cast<int64_t>(index), ports.end(),
                                      names[index], &Port::name) -
                    ports.begin();
    require(at < std::ssize(ports), "the source model has no input `", names[index], "`");
    std::swap(ports[index], ports[at]);
    std::swap(model.graph.inputs[index], model.graph.inputs[at]);
  }
}

void put_supplied_inputs_last(Model& model) {
  std::vector<Port> ports = model.description.inputs;
  std::ranges::stable_partition(ports, std::not_fn(&Port::is_supplied));
  order_inputs(model, mapped(ports, &Port::name));
}

}  // namespace edgewise
