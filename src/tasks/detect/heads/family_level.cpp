#include "tasks/detect/heads/families.h"

namespace edgewise {
namespace {

class LevelReader {
 public:
  LevelReader(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
              std::set<std::string>& assumed)
      : family_(family), rest_(scale.maps), anchors_(anchors), masks_(masks), assumed_(assumed) {
    level_.strides = {scale.stride};
    level_.box_coding = family.coding;
    level_.scoring = family.scoring;
    level_.grids = {scale.grid(anchors, family.cell_offset)};
    for (const HeadMap& map : rest_) {
      require(map.per_anchor(anchors) > 0, "the ", counted(map.channels, "channel"), " at stride ",
              scale.stride, " are not those of ", counted(anchors, "anchor"));
    }
  }

  Detector read() {
    rest_.size() == 1 ? read_shared(rest_[0]) : read_separate();
    if (level_.scoring.background) --level_.classes;
    require(level_.classes > 0, "at stride ", level_.strides[0],
            " no channels are left for classes");
    if (family_.coding == BoxCoding::prior) level_.variances = {0.1F, 0.1F, 0.2F, 0.2F};
    if (level_.reg_max == 1) level_.box_coding = BoxCoding::distance;
    return level_;
  }

 private:
  int64_t channels(const HeadMap& map) const { return map.per_anchor(anchors_); }
  bool has_bins() const { return family_.coding == BoxCoding::dfl; }

  void add(Role role, const HeadMap& map, int64_t first, int64_t count) {
    level_.grids[0].strips.push_back(map.strip(role, first, anchors_));
    if (role == Role::box && has_bins()) level_.reg_max = static_cast<int32_t>(count / 4);
    if (role == Role::classes) level_.classes = static_cast<int32_t>(count);
    if (role == Role::classes && map.activation && family_.coding == BoxCoding::prior) {
      level_.scoring.activation = *map.activation;
    }
  }

  void add_extra(const HeadMap& map, int64_t first, int64_t count) {
    const auto values = static_cast<int32_t>(count);
    Role role = Role::keypoints;
    if (count == masks_) {
      role = Role::mask_coefficients;
      level_.task = DetectorTask::segment;
      level_.masks = values;
    } else if (!has_bins()) {
      require(count % 2 == 0, counted(count, "channel"), " at stride ", level_.strides[0],
              " have no role");
      level_.keypoints = {values / 2, 2, 1, family_.cell_offset};
    } else if (count == 1) {
      role = Role::angle;
      level_.task = DetectorTask::obb;
      level_.angle = level_.reg_max == 1 ? AngleCoding::radians : AngleCoding::sigmoid;
      assumed_.insert("the third tensor of each stride holds the angles of rotated boxes");
    } else {
      const int32_t each = count % 3 == 0 ? 3 : 2;
      require(count % each == 0, counted(count, "channel"), " at stride ", level_.strides[0],
              " have no role");
      level_.task = DetectorTask::pose;
      level_.keypoints = level_.reg_max == 1 ? KeypointCoding{values / each, each, 1, 0.5F}
                                             : KeypointCoding{values / each, each, 2, 0};
      assumed_.insert(cat("the third tensor of each stride holds ",
                          counted(count / each, "keypoint"), " of ", each, " values"));
    }
    add(role, map, first, count);
  }

  void read_shared(const HeadMap& map) {
    const int64_t box = int64_t{4} * family_.bins;
    const int64_t classes = channels(map) - box - (family_.has(Role::objectness) ? 1 : 0) - masks_;
    require(classes > 0 && !family_.anchors_adjacent, "the one tensor at stride ",
            level_.strides[0], " has only ", counted(channels(map), "channel"));
    if (has_bins()) assumed_.insert(cat("each side of a box has ", family_.bins, " bins"));
    int64_t first = 0;
    for (const Role role : family_.order) {
      const int64_t count = role == Role::box ? box : role == Role::classes ? classes : 1;
      add(role, map, first, count);
      first += count;
    }
    if (masks_ > 0) add_extra(map, first, masks_);
  }

  /// Takes the map that `rank` likes best, of equals the first. A rank of 0 rules one out.
  HeadMap take(Role role, FunctionRef<int(const HeadMap&)> rank) {
    const auto best =
        std::max_element(rest_.begin(), rest_.end(),
                         [&](const HeadMap& a, const HeadMap& b) { return rank(a) < rank(b); });
    require(best != rest_.end() && rank(*best) > 0, "no tensor at stride ", level_.strides[0],
            " fits the role `", role, "`");
    const HeadMap map = *best;
    rest_.erase(best);
    return map;
  }

  int fitness_for_boxes(const HeadMap& map) const {
    const int64_t count = channels(map);
    if (map.activation == Activation::sigmoid || count < 4) return 0;
    if (count == int64_t{4} * family_.bins || family_.coding == BoxCoding::pixels) return 3;
    if (!has_bins() || count % 4 != 0) return 0;
    return count == 4 ? 2 : 1;
  }

  HeadMap take_boxes() {
    // Of two that could be the boxes, the family's order decides.
    const bool boxes_last = family_.order.back() == Role::box;
    if (boxes_last) std::reverse(rest_.begin(), rest_.end());
    const HeadMap last = rest_.back();
    const HeadMap box = take(Role::box, [&](const HeadMap& map) { return fitness_for_boxes(map); });
    // Boxes at the wrong end show that all the tensors are in the opposite order.
    const bool backwards =
        has_bins() && box.value == last.value && box.place.first == last.place.first;
    if (boxes_last || backwards) std::reverse(rest_.begin(), rest_.end());
    if (std::ranges::any_of(rest_, [&](const HeadMap& map) {
          return fitness_for_boxes(map) == fitness_for_boxes(box);
        })) {
      assumed_.insert(cat("where two tensors could hold the boxes, the ",
                          boxes_last ? "later" : "earlier", " one does"));
    }
    return box;
  }

  void read_separate() {
    const bool with_keypoints = family_.coding == BoxCoding::pixels;
    const HeadMap box = take_boxes();
    add(Role::box, box, 0, with_keypoints ? 4 : channels(box));
    if (family_.has(Role::objectness)) {
      add(Role::objectness,
          take(Role::objectness, [&](const HeadMap& map) { return channels(map) == 1 ? 1 : 0; }), 0,
          1);
    }
    const HeadMap classes = take(Role::classes, [&](const HeadMap& map) {
      const bool is_face = family_.scoring.class_power == 0.5F && channels(map) == 1;
      return (map.activation || is_face ? 3 : 1) + (channels(map) != masks_ ? 1 : 0);
    });
    add(Role::classes, classes, 0, channels(classes));
    if (with_keypoints && channels(box) > 4) add_extra(box, 4, channels(box) - 4);
    const size_t most_extras = has_bins() || family_.coding == BoxCoding::exp ? 1 : 0;
    require(rest_.size() <= most_extras, "stride ", level_.strides[0],
            " has more tensors than the family has roles");
    if (!rest_.empty()) add_extra(rest_[0], 0, channels(rest_[0]));
  }

  const FamilyTraits& family_;
  std::vector<HeadMap> rest_;
  int64_t anchors_;
  int32_t masks_;
  std::set<std::string>& assumed_;
  Detector level_;
};

}  // namespace

Detector read_level(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
                    std::set<std::string>& assumed) {
  return LevelReader(family, scale, anchors, masks, assumed).read();
}

}  // namespace edgewise
