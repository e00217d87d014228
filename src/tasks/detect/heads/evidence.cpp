#include "tasks/detect/heads/evidence.h"

#include <cmath>

#include "compile/compile.h"
#include "data/noise.h"
#include "runtime/engine.h"

namespace edgewise {

std::span<const float> Evidence::values_of(ValueId id) try {
  id = own_(id);
  if (!values_.contains(id)) {
    // One run serves all that is likely to be asked next.
    std::vector<ValueId> wanted =
        graph_.layout == Layout::nchw ? Network(graph_).ends() : graph_.outputs;
    wanted.push_back(id);
    Graph part = subgraph(graph_, graph_.inputs, wanted);
    require(!has_undefined(part), "it cannot be run");
    const Sample noise = noise_for({description_, part});
    const runtime::Engine engine(part.layout == Layout::nchw ? compile(part) : std::move(part));
    runtime::Context context(engine, 1);
    context.run(views_of(noise.inputs));
    for (size_t index = 0; index < wanted.size(); ++index) {
      values_.emplace(
          wanted[index],
          Tensor(context.result(engine.graph().outputs[index])).converted(DType::float32));
    }
  }
  return values_.at(id).values<float>();
} catch (const Invalid&) {
  return {};
}

std::optional<float> Evidence::typical_logit(const HeadMap& map) {
  const std::span<const float> all = values_of(map.value);
  if (all.empty()) return std::nullopt;
  const Shape shape{std::max<int64_t>(map.anchors, 1), map.channels, map.height, map.width};
  const Strides steps{map.place.anchor_step, map.place.channel_step, map.place.row_step,
                      map.place.column_step};
  std::vector<float> values(shape.product());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = all[map.place.first + offset_of(i, shape, steps)];
  }
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (!std::ranges::all_of(values, [](float x) { return x >= 0 && x <= 1; })) return *middle;
  const float probability = std::clamp(*middle, 1e-6F, 1 - 1e-6F);
  return std::log(probability / (1 - probability));
}

bool Evidence::lies_within(ValueId id, float low, float high) {
  const std::span<const float> all = values_of(id);
  return !all.empty() && std::ranges::all_of(all, [&](float x) { return x >= low && x <= high; });
}

}  // namespace edgewise
