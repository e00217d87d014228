#include "cut/preprocessing.h"

#include <cmath>
#include <random>

#include "ir/emulator.h"

namespace edgewise {
namespace {

bool may_preprocess(const Graph& graph, const Node& node) {
  if (node.as<Binary>() != nullptr) {
    const auto is_small_constant = [&](ValueId id) {
      return graph.constant(id) != nullptr && graph.type(id).elements() <= 3;
    };
    const bool linear = node.is(BinaryFunction::add) || node.is(BinaryFunction::subtract) ||
                        node.is(BinaryFunction::multiply) || node.is(BinaryFunction::divide);
    return linear && std::ranges::any_of(node.inputs, is_small_constant);
  }
  if (node.as<Cast>() != nullptr) return true;
  return (traits_of(node.op).moves_data && node.as<Pad>() == nullptr &&
          node.as<Expand>() == nullptr);
}

/// Image tensors, seen as [item, channel, pixel].
struct Pixels {
  Tensor values;
  Strides strides;

  Pixels(const Tensor& tensor, const Shape& item, Layout layout)
      : values(tensor.converted(DType::float32)), strides(as_nchw(dense_strides(item), layout)) {}

  double at(int64_t item, int64_t channel, int64_t pixel) const {
    return values.values<float>()[item * strides[0] + channel * strides[1] + pixel * strides[3]];
  }
};

/// Takes the noise of float arithmetic off a fitted number.
float tidy(double x) {
  const double round = std::round(x * 1000) / 1000 + 0.0;
  return static_cast<float>(std::abs(round - x) <= 1e-6 + 4e-7 * std::abs(x) ? round : x);
}

/// Runs the lead on a random image whose first pixels are known, fits a line to each channel, and
/// checks it on all the others.
std::optional<Normalization> measure(const Graph& lead, const Port& port, const Shape& item,
                                     Layout layout) {
  const auto [channels, height, width] = port.image_size();
  const int64_t pixels = height * width;
  const float top = lead.type(lead.inputs[0]).dtype == DType::int8 ? 127 : 255;
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same file must give the same result.
  std::minstd_rand random;
  Tensor image(Type::float32(port.shape));
  for (float& value : image.mutable_values<float>()) value = static_cast<float>(random() % 128);
  const Strides strides = as_nchw(dense_strides(port.item_shape()), *port.layout);
  for (int64_t channel = 0; channel < channels; ++channel) {
    image.mutable_values<float>()[channel * strides[1]] = 0;
    image.mutable_values<float>()[channel * strides[1] + strides[3]] = top;
  }
  const Pixels in(image, port.item_shape(), *port.layout);
  const Pixels out(emulate(lead, std::array{image.converted(lead.type(lead.inputs[0]).dtype)})[0],
                   item, layout);

  Normalization found;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double offset = out.at(0, channel, 0);
    const double gain = (out.at(0, channel, 1) - offset) / top;
    const auto follows = [&, pixels](int64_t source) {
      for (int64_t i = 0; i < port.items * pixels; ++i) {
        const double expected = in.at(i / pixels, source, i % pixels) * gain + offset;
        if (!(std::abs(out.at(i / pixels, channel, i % pixels) - expected) <
              0.01 * std::abs(gain))) {
          return false;
        }
      }
      return true;
    };
    int32_t source = 0;
    while (source < channels && !follows(source)) ++source;
    if (source == channels) return std::nullopt;
    found.mean.push_back(tidy(-offset / gain));
    found.deviation.push_back(tidy(1 / gain));
    found.channel_order.push_back(source);
  }
  return found;
}

bool changes_nothing(const Normalization& n) {
  return std::is_sorted(n.channel_order.begin(), n.channel_order.end()) &&
         std::count(n.mean.begin(), n.mean.end(), 0.0F) == std::ssize(n.mean) &&
         std::count(n.deviation.begin(), n.deviation.end(), 1.0F) == std::ssize(n.deviation);
}

/// If it holds images of the input's size, their layout.
std::optional<Layout> layout_as_image(const Type& type, const Port& port) {
  const auto [channels, height, width] = port.image_size();
  const Shape image{port.items, channels, height, width};
  if (type.dtype != DType::float32) return std::nullopt;
  if (type.shape == image) return Layout::nchw;
  return type.shape == permute(image, nchw_to_nhwc()) ? std::optional(Layout::nhwc) : std::nullopt;
}

/// The last image that simple nodes make of the input, and that the rest of the model reads in
/// its place.
std::optional<ValueId> end_of_lead(const Graph& graph, ValueId input, const Port& port) {
  std::vector<bool> simple(graph.values.size());
  simple[input] = true;
  std::vector<ValueId> images;
  for (const Node& node : graph.nodes) {
    simple[node.output] = node.origin.zone() != Zone::tail && may_preprocess(graph, node) &&
                          std::ranges::all_of(node.inputs, [&](ValueId id) {
                            return simple[id] || graph.constant(id) != nullptr;
                          });
    const Type& type = graph.type(node.output);
    if (simple[node.output] && layout_as_image(type, port)) images.push_back(node.output);
  }
  constexpr size_t most_tried = 8;
  for (size_t tried = 0; tried < std::min(images.size(), most_tried); ++tried) {
    const ValueId id = images[images.size() - 1 - tried];
    if (!needed_for(graph, graph.outputs, {&id, 1})[input]) return id;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::pair<Normalization, Layout>> normalization_of(const Graph& graph, ValueId input,
                                                                 const Port& port, ValueId image) {
  const std::optional<Layout> layout = layout_as_image(graph.type(image), port);
  const std::vector<bool> needed = needed_for(graph, {&image, 1});
  const auto is_other = [&](ValueId id) { return needed[id] != (id == input); };
  const auto is_simple = [&](const Node& node) {
    const bool truncates = node.as<Cast>() != nullptr && !graph.type(node.output).is_real();
    return !needed[node.output] || (may_preprocess(graph, node) && !truncates);
  };
  if (!layout || port.image_size()[1] * port.image_size()[2] < 3 ||
      std::ranges::any_of(graph.inputs, is_other) || !std::ranges::all_of(graph.nodes, is_simple)) {
    return std::nullopt;
  }
  const std::optional<Normalization> found =
      measure(subgraph(graph, {&input, 1}, {&image, 1}), port,
              one_of(port.items, graph.shape(image)), *layout);
  return found ? std::optional(std::pair{*found, *layout}) : std::nullopt;
}

void lift_preprocessing(Model& model, Reporter& reporter) {
  Graph& graph = model.graph;
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    Port& port = model.description.inputs[index];
    const ValueId input = graph.inputs[index];
    const std::optional<ValueId> end =
        port.layout && !port.levels ? end_of_lead(graph, input, port) : std::nullopt;
    if (!end || port.image_size()[1] * port.image_size()[2] < 3) continue;
    const Graph lead = subgraph(graph, {&input, 1}, {&*end, 1});
    const auto only_rearranges = [](const Node& node) {
      return node.as<Transpose>() != nullptr || node.as<Reshape>() != nullptr;
    };
    if (std::ranges::all_of(lead.nodes, only_rearranges)) continue;

    const Shape item = one_of(port.items, graph.shape(*end));
    const std::optional<Normalization> found =
        measure(lead, port, item, *layout_as_image(graph.type(*end), port));
    if (!found || changes_nothing(*found)) continue;
    port.in_graph = found;
    const std::vector<bool> in_lead = needed_for(graph, {&*end, 1});
    std::vector<std::string> nodes;
    for (Node& node : graph.nodes) {
      if (!in_lead[node.output]) continue;
      node.origin.move_to(Zone::lead);
      nodes.push_back(node.origin.sources.back());
    }
    reporter.note("preprocessing-in-graph"_code,
                  cat("the graph preprocesses `", port.name, "` itself: ", found->text()),
                  found->full_scale()
                      ? "do not normalize the images again"
                      : "it stays in the model; flags describe only what comes before it",
                  nodes);
  }
}

}  // namespace edgewise
