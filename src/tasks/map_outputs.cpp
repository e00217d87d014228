#include "tasks/map_outputs.h"

namespace edgewise {
namespace {

struct MapShape {
  std::array<int32_t, 3> axes{};
  int64_t channels = 1;
  ImageSize size;
};

/// Null unless two of its axes have the input's proportions, but for a stride's rounding.
std::optional<MapShape> as_map(const Shape& shape, ImageSize input) {
  std::vector<int32_t> axes;
  for (int32_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.size() == 2) axes.insert(axes.begin(), -1);
  for (int attempt = 0; attempt < 2 && axes.size() == 3 && axes[1] >= 0 && axes[2] >= 0;
       ++attempt) {
    const MapShape own{{axes[0], axes[1], axes[2]},
                       axes[0] < 0 ? 1 : shape[axes[0]],
                       {shape[axes[2]], shape[axes[1]]}};
    const auto [width, height] = own.size;
    if (std::abs(width * input.height - height * input.width) <=
            std::max(input.width, input.height) &&
        own.channels <= most_map_classes && std::max(width, height) <= UINT16_MAX) {
      return own;
    }
    std::ranges::rotate(axes, axes.end() - 1);
  }
  return std::nullopt;
}

/// Walks from an output towards the network.
class TailWalk {
 public:
  TailWalk(const Model& model, Stripped stripped)
      : graph_(model.graph), flow_(graph_), batch_(model.description.batch()), stripped_(stripped) {
    const auto [channels, height, width] = model.description.inputs[0].image_size();
    input_ = {width, height};
    own_.map.extent = {static_cast<int32_t>(width), static_cast<int32_t>(height)};
  }

  std::optional<MapOutput> from(ValueId id, bool has_levels) {
    const Node* node = flow_.producer(id);
    while (has_levels && node != nullptr && !node->is(UnaryFunction::fake_quantize)) {
      node = flow_.producer(id = node->inputs[0]);
    }
    consider(id);
    while (node != nullptr && passes(*node)) {
      id = node->inputs[graph_.constant(node->inputs[0]) != nullptr ? 1 : 0];
      if (!node->is(UnaryFunction::fake_quantize)) consider(id);
      node = flow_.producer(id);
    }
    if (found_ && node != nullptr && !is_blocked_) {
      found_->is_unbounded = traits_of(node->op).integer_sums ||
                             node->as<ConvTranspose>() != nullptr || node->is(BinaryFunction::add);
    }
    return found_;
  }

 private:
  bool passes(const Node& node) {
    if (node.as<Reshape>() != nullptr || node.as<Transpose>() != nullptr ||
        node.as<Cast>() != nullptr || node.is(UnaryFunction::fake_quantize) ||
        node.is(UnaryFunction::identity)) {
      return true;
    }
    if (const auto* resize = node.as<Resize>()) {
      return passes(*resize, graph_.shape(node.inputs[0]));
    }
    if (stripped_ == Stripped::resize) return false;
    if (const auto* best = node.as<TopK>()) {
      return best->k == 1 && best->largest && restart(graph_.shape(node.inputs[0]).back());
    }
    if (const auto* test = node.as<Compare>()) {
      const std::optional<float> floor = graph_.number(node.inputs[0]);
      if (test->comparison == Comparison::equal || (floor != 0.0F && floor != 0.5F) ||
          !restart(1)) {
        return false;
      }
      if (floor == 0.0F) own_.map.sigmoid = Squash::after_resize;
      return true;
    }
    const auto* softmax = node.as<Softmax>();
    if (own_.map.sigmoid != Squash::none ||
        (softmax == nullptr && !node.is(UnaryFunction::sigmoid)) ||
        (softmax != nullptr && graph_.shape(node.output)[softmax->axis] != channels_)) {
      return false;
    }
    own_.has_softmax = softmax != nullptr;
    own_.map.sigmoid = own_.is_enlarged ? Squash::before_resize : Squash::after_resize;
    return true;
  }

  /// Any other than one linear one stays in the graph, unless it enlarges a choice of classes.
  bool passes(const Resize& resize, const Shape& from) {
    is_blocked_ |= resize.interpolation != Interpolation::linear || own_.is_enlarged;
    if (is_blocked_) return true;
    own_.is_enlarged = true;
    size_ = {from[3], from[2]};
    for (int axis = 0; axis < 2; ++axis) {
      const auto last = static_cast<float>(from[2 + axis] - 1);
      const auto end = static_cast<float>(std::max(resize.sizes[axis] - 1, 1));
      own_.map.shift[1 - axis] = resize.source(axis, 0, last);
      own_.map.gain[1 - axis] =
          (resize.source(axis, end, last) - resize.source(axis, 0, last)) / end;
    }
    if (own_.map.size[0] == 0) own_.map.size = {resize.sizes[1], resize.sizes[0]};
    return true;
  }

  /// What came after a choice among so many channels was only its class.
  bool restart(int64_t channels) {
    own_ = {.map = {.extent = own_.map.extent, .is_chosen = true}};
    found_.reset();
    size_.reset();
    channels_ = channels;
    is_blocked_ = false;
    return true;
  }

  void consider(ValueId id) {
    const std::optional<MapShape> shape = as_map(one_of(batch_, graph_.shape(id)), input_);
    if (!shape || is_blocked_ || !graph_.type(id).is_real() ||
        channels_.value_or(shape->channels) != shape->channels ||
        size_.value_or(shape->size) != shape->size) {
      return;
    }
    size_ = shape->size;
    channels_ = shape->channels;
    DenseMap& map = own_.map;
    if (map.size[0] == 0) {
      map.size = {static_cast<int32_t>(size_->width), static_cast<int32_t>(size_->height)};
    }
    map.axes = shape->axes;
    map.channels = static_cast<int32_t>(shape->channels);
    own_.head = id;
    // A cut can be only at one of the user's tensors.
    if (!graph_.values[id].name.empty()) found_ = own_;
  }

  const Graph& graph_;
  Dataflow flow_;
  int32_t batch_;
  Stripped stripped_;
  ImageSize input_;
  std::optional<int64_t> channels_;
  std::optional<ImageSize> size_;
  bool is_blocked_ = false;
  MapOutput own_;
  std::optional<MapOutput> found_;
};

}  // namespace

std::vector<size_t> free_outputs(const Model& model) {
  const auto& [description, graph] = model;
  const std::vector<bool> is_read = downstream_of(graph, graph.heads);
  std::vector<size_t> indices;
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const bool is_state =
        !description.epilogue &&
        std::ranges::count(description.inputs, description.outputs[index].name, &Port::state) > 0;
    if (!is_read[graph.outputs[index]] && !is_state) indices.push_back(index);
  }
  return indices;
}

std::vector<MapOutput> map_outputs(const Model& model, Stripped stripped) {
  const auto& [description, graph] = model;
  std::vector<MapOutput> maps;
  const auto* detector = description.decoder<Detector>();
  if (description.inputs.empty() || !description.inputs[0].map_layout() ||
      (detector != nullptr && detector->masks)) {
    return maps;
  }
  for (const size_t index : free_outputs(model)) {
    const bool has_levels = !description.epilogue && description.outputs[index].levels;
    std::optional<MapOutput> own;
    try {
      own = TailWalk(model, stripped).from(graph.outputs[index], has_levels);
    } catch (const Invalid&) {
      continue;  // It does not hold the batch's items.
    }
    // One head may give both its logits and their argmax.
    if (!own || std::ranges::count(maps, own->head, &MapOutput::head) > 0) continue;
    own->map.index = static_cast<int32_t>(graph.heads.size());
    maps.push_back(*own);
  }
  return maps;
}

std::optional<MapOutput> probability_output(const Model& model, Reporter& reporter) {
  std::vector<MapOutput> maps = map_outputs(model, Stripped::activation_too);
  std::erase_if(maps, [](const MapOutput& one) { return one.map.channels > 2; });
  if (maps.empty()) return std::nullopt;
  MapOutput own = maps[0];
  own.map.is_chosen = false;
  if (own.map.sigmoid == Squash::none && (own.is_unbounded || own.map.channels == 2)) {
    own.map.sigmoid = Squash::after_resize;
    reporter.note("softmax-added"_code,
                  "the map comes straight from a layer, so treating it as logits",
                  "`run -o DIR` saves the output as it is");
  }
  return own;
}

Recognition reading(Decoder decoder, std::vector<ValueId> heads, std::string reason) {
  const std::vector<CutPoint> roles(heads.size());
  return {std::move(decoder), std::move(heads), roles, std::move(reason), true};
}

Judge judge_by(const Model& model, std::string part,
               std::function<void(const Decodable&, const Decodable&, Difference&)> compare) {
  Judge judge(model);
  judge.parts = {std::move(part)};
  judge.items = model.description.batch();
  judge.compare_item = [compare = std::move(compare)](std::span<const Tensor> found,
                                                      std::span<const Tensor> expected,
                                                      std::span<Difference> sums) {
    compare({views_of(found), {}, Layout::nhwc}, {views_of(expected), {}, Layout::nhwc}, sums[0]);
  };
  return judge;
}

Judge judge_by(const Model& model, std::string part, const DenseMap& map) {
  return judge_by(model, std::move(part),
                  [map](const Decodable& found, const Decodable& expected, Difference& sum) {
                    sum.add(map.values(found, DType::float32).values<float>(),
                            map.values(expected, DType::float32).values<float>());
                  });
}

}  // namespace edgewise
