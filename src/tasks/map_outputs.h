// What the tasks with a value for each pixel have in common.
#pragma once

#include "tasks/task.h"

namespace edgewise {

/// An output that covers the input, and the head behind what an NPU should not do to it.
struct MapOutput {
  ValueId head = 0;
  DenseMap map;
  bool is_enlarged = false;
  bool has_softmax = false;
  bool is_unbounded = false;  ///< It comes straight from a layer.

  /// At least half as fine as the input.
  bool is_fine() const { return 2 * map.size[0] >= map.extent[0] - 1; }
};

/// What the head comes before.
enum class Stripped { resize, activation_too };

/// The outputs that no decoder reads yet, and that are no state.
std::vector<size_t> free_outputs(const Model& model);
/// Those of them that are maps.
std::vector<MapOutput> map_outputs(const Model& model, Stripped stripped);
/// The first that is one probability for each pixel, be it as two channels or as a logit.
std::optional<MapOutput> probability_output(const Model& model, Reporter& reporter);

/// `decoder` reads those heads, which come after the model's earlier ones.
Recognition reading(Decoder decoder, std::vector<ValueId> heads, std::string reason);
inline constexpr auto map_cut_reason = "the decoder does the rest, at the image's own size";

/// With one part, which `compare` adds to from the heads of one item.
Judge judge_by(
    const Model& model, std::string part,
    std::function<void(const Decodable& found, const Decodable& expected, Difference&)> compare);
/// By the map's own values.
Judge judge_by(const Model& model, std::string part, const DenseMap& map);

}  // namespace edgewise
