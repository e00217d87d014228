#include "tasks/detect/heads/heads.h"

#include <numeric>

namespace edgewise {
namespace {

/// For each anchor, `count` channels of a map, from `first` on.
struct Piece {
  const HeadMap* map = nullptr;
  int64_t first = 0;
  int64_t count = 0;
};

class Enumerator {
 public:
  Enumerator(const Scale& scale, std::span<const int64_t> mask_counts)
      : scale_(scale), mask_counts_(mask_counts) {}

  std::vector<Detector> run() {
    constexpr size_t most_maps = 4;
    if (scale_.maps.size() == 1) read_one_map(scale_.maps[0]);
    if (scale_.maps.size() == 1 || scale_.maps.size() > most_maps) return std::move(readings_);
    std::vector<size_t> order(scale_.maps.size());
    std::iota(order.begin(), order.end(), 0);
    do {
      const int64_t box_channels = scale_.maps[order[0]].channels;
      if (box_channels % 4 != 0) continue;
      read_separate_maps(order, 1);
      if (box_channels > 4) read_separate_maps(order, box_channels / 4);
    } while (std::next_permutation(order.begin(), order.end()));
    return std::move(readings_);
  }

 private:
  void read_one_map(const HeadMap& map) {
    constexpr int64_t most_anchors = 12;
    constexpr int64_t most_bins = 64;
    std::vector<int64_t> extras{0};
    append(extras, mask_counts_);
    for (int64_t anchors = 1; anchors <= most_anchors; ++anchors) {
      for (const int64_t masks : extras) {
        const int64_t classes = map.per_anchor(anchors) - 5 - masks;
        if (classes > 0) {
          add(anchors, {&map, 0, 4}, {&map, 4, 1}, {&map, 5, classes}, {&map, 5 + classes, masks});
        }
      }
    }
    // Heads with keypoints in the same map find few classes, such as faces or people.
    constexpr int64_t most_classes = 3;
    for (int64_t anchors = 1; anchors <= most_anchors; ++anchors) {
      for (int64_t classes = 1; classes <= most_classes; ++classes) {
        const int64_t points = map.per_anchor(anchors) - 5 - classes;
        if (points < 4) continue;
        add(anchors, {&map, 0, 4}, {&map, 4, 1}, {&map, 5, classes}, {&map, 5 + classes, points});
        add(anchors, {&map, 0, 4}, {&map, 4, 1}, {&map, 5 + points, classes}, {&map, 5, points});
      }
    }
    for (int64_t box = 4; box < map.channels && box <= 4 * most_bins; box += 4) {
      const int64_t classes = map.channels - box;
      add(1, {&map, 0, box}, {}, {&map, box, classes}, {});
      add(1, {&map, classes, box}, {}, {&map, 0, classes}, {});
    }
  }

  /// The maps are, in `order`: boxes, classes, then objectness, something extra, or both.
  void read_separate_maps(std::span<const size_t> order, int64_t anchors) {
    std::array<Piece, 4> pieces;
    for (size_t i = 0; i < order.size(); ++i) {
      const HeadMap& map = scale_.maps[order[i]];
      pieces[i] = {&map, 0, map.per_anchor(anchors)};
      if (pieces[i].count == 0) return;
    }
    const auto& [box, classes, third, fourth] = pieces;
    if (third.count == 1) add(anchors, box, third, classes, fourth);
    if (fourth.count == 0) add(anchors, box, {}, classes, third);
  }

  void add(int64_t anchors, const Piece& box, const Piece& objectness, const Piece& classes,
           const Piece& extra) {
    Detector reading;
    reading.strides = {scale_.stride};
    reading.reg_max = static_cast<int32_t>(box.count / 4);
    std::vector<Strip>& strips = reading.grids.emplace_back(scale_.grid(anchors, 0)).strips;
    for (const auto& [role, piece] :
         {std::pair{Role::box, box}, {Role::objectness, objectness}, {Role::classes, classes}}) {
      if (piece.count > 0) strips.push_back(piece.map->strip(role, piece.first, anchors));
    }
    reading.classes = static_cast<int32_t>(classes.count);
    add_extras(reading, extra, anchors);
    if (classes.count == 1) return;
    reading.scoring.activation = Activation::softmax;
    reading.scoring.background = objectness.count == 0;
    if (reading.scoring.background) --reading.classes;
    add_extras(reading, extra, anchors);
  }

  void add_extras(const Detector& reading, const Piece& extra, int64_t anchors) {
    if (extra.count == 0) return readings_.push_back(reading);
    const auto with = [&](DetectorTask task, Role role) -> Detector& {
      Detector& copy = readings_.emplace_back(reading);
      copy.task = task;
      copy.grids[0].strips.push_back(extra.map->strip(role, extra.first, anchors));
      return copy;
    };
    const auto count = static_cast<int32_t>(extra.count);
    for (const AngleCoding coding : {AngleCoding::sigmoid, AngleCoding::radians}) {
      if (count == 1) with(DetectorTask::obb, Role::angle).angle = coding;
    }
    for (const int32_t values : {3, 2}) {
      if (count % values == 0) {
        with(DetectorTask::pose, Role::keypoints).keypoints = {count / values, values};
      }
    }
    if (contains(mask_counts_, count)) {
      with(DetectorTask::segment, Role::mask_coefficients).masks = count;
    }
  }

  const Scale& scale_;
  std::span<const int64_t> mask_counts_;
  std::vector<Detector> readings_;
};

}  // namespace

std::vector<Detector> possible_readings(const Scale& scale, std::span<const int64_t> mask_counts) {
  return Enumerator(scale, mask_counts).run();
}

}  // namespace edgewise
