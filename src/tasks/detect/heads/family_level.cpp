#include "tasks/detect/heads/families.h"

namespace edgewise {
namespace {

class LevelReader {
 public:
  LevelReader(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
              Clues& clues)
      : family_(family), rest_(scale.maps), anchors_(anchors), masks_(masks), clues_(clues) {
    level_.strides = {scale.stride};
    level_.box_coding = family.coding;
    level_.scoring = family.scoring;
    level_.grids = {scale.grid(anchors, family.cell_offset)};
    if (family.counts_pixels) level_.grids[0].gain = 1 / static_cast<float>(scale.stride);
    for (const HeadMap& map : rest_) {
      require(map.per_anchor(anchors) > 0 || family.shares_classes, "the ",
              counted(map.channels, "channel"), " at stride ", scale.stride, " are not those of ",
              counted(anchors, "anchor"));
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
    const bool is_shared = role == Role::classes && family_.shares_classes;
    level_.grids[0].strips.push_back(map.strip(role, first, is_shared ? 1 : anchors_));
    if (role == Role::box && (has_bins() || family_.coding == BoxCoding::distance)) {
      level_.reg_max = static_cast<int32_t>(count / 4);
    }
    if (role == Role::classes) level_.classes = static_cast<int32_t>(count);
    if (role == Role::classes && map.activation && family_.coding == BoxCoding::prior) {
      level_.scoring.activation = *map.activation;
    }
  }

  /// What so many further channels would hold, if the family has such a thing.
  std::optional<Role> extra_of(int64_t count, std::optional<Role> stated = {}) const {
    for (const Role role : family_.extras) {
      const bool are_points = count > 1 && (count % 2 == 0 || (has_bins() && count % 3 == 0));
      const bool fits = role == Role::mask_coefficients ? count == masks_
                        : role == Role::angle           ? count == 1
                                                        : are_points;
      if (fits && stated.value_or(role) == role) return role;
    }
    return std::nullopt;
  }

  KeypointCoding keypoints_in(int32_t values) {
    if (!has_bins()) {
      const float gain = family_.coding == BoxCoding::prior ? 0.1F : 1;
      return {values / 2, 2, gain, family_.cell_offset, needs_anchors(family_.coding)};
    }
    const int32_t each = values % 3 == 0 ? 3 : 2;
    clues_.assumed.insert(cat("the third tensor of each stride holds ",
                              counted(values / each, "keypoint"), " of ", each, " values"));
    return level_.reg_max == 1 ? KeypointCoding{values / each, each, 1, 0.5F}
                               : KeypointCoding{values / each, each, 2, 0};
  }

  void add_extra(const HeadMap& map, int64_t first, int64_t count) {
    const std::optional<Role> role = extra_of(count, first == 0 ? map.stated : std::nullopt);
    require(role.has_value(), counted(count, "channel"), " at stride ", level_.strides[0],
            " have no role");
    if (role == Role::mask_coefficients) {
      level_.task = DetectorTask::segment;
      level_.masks = masks_;
    } else if (role == Role::angle) {
      level_.task = DetectorTask::obb;
      level_.angle = level_.reg_max == 1 ? AngleCoding::radians : AngleCoding::sigmoid;
      clues_.assumed.insert("the third tensor of each stride holds the angles of rotated boxes");
    } else {
      level_.keypoints = keypoints_in(static_cast<int32_t>(count));
      if (family_.coding != BoxCoding::exp && family_.coding != BoxCoding::pixels) {
        level_.task = DetectorTask::pose;
      }
    }
    add(*role, map, first, count);
  }

  void read_shared(const HeadMap& map) {
    const int64_t box = int64_t{4} * family_.bins;
    const int64_t points = int64_t{2} * family_.landmarks;
    const bool has_objectness = family_.has(Role::objectness) && !family_.may_lack_objectness;
    const int64_t classes = channels(map) - box - (has_objectness ? 1 : 0) - masks_ - points;
    require(classes > 0 && !family_.anchors_adjacent && !family_.shares_classes,
            "the one tensor at stride ", level_.strides[0], " has only ",
            counted(channels(map), "channel"));
    if (has_bins()) clues_.assumed.insert(cat("each side of a box has ", family_.bins, " bins"));
    if (!has_objectness) level_.scoring = {};
    int64_t first = 0;
    for (const Role role : family_.order) {
      if (role == Role::objectness && !has_objectness) continue;
      const int64_t count = role == Role::box         ? box
                            : role == Role::classes   ? classes
                            : role == Role::keypoints ? points
                                                      : 1;
      add(role, map, first, count);
      first += count;
    }
    if (points > 0) {
      level_.task = DetectorTask::pose;
      level_.keypoints = keypoints_in(static_cast<int32_t>(points));
    }
    if (masks_ > 0) add_extra(map, first, masks_);
  }

  /// Of maps that fit a role alike, the one that is plainly most or least like scores.
  std::optional<size_t> settle(std::span<const size_t> rivals, bool wants_scores) const {
    constexpr float least_gap = 1;
    std::vector<std::pair<float, size_t>> ranked;
    for (const size_t index : rivals) {
      const std::optional<float> typical = clues_.evidence->typical_logit(rest_[index]);
      if (!typical) return std::nullopt;
      ranked.emplace_back(wants_scores ? *typical : -*typical, index);
    }
    std::ranges::sort(ranked);
    return ranked[1].first - ranked[0].first > least_gap ? std::optional(ranked[0].second)
                                                         : std::nullopt;
  }

  /// Takes the map that `rank` likes best. A rank of 0 rules one out. Among equals, the evidence
  /// decides, and then the order if `order_decides`.
  HeadMap take(Role role, FunctionRef<int(const HeadMap&)> rank, bool order_decides) {
    std::vector<int> ranks = mapped(rest_, [&](const HeadMap& map) {
      return map.stated.value_or(role) == role ? rank(map) : 0;
    });
    const int best = ranks.empty() ? 0 : std::ranges::max(ranks);
    require(best > 0, "no tensor at stride ", level_.strides[0], " fits the role `", role, "`");
    std::vector<size_t> rivals;
    for (size_t index = 0; index < ranks.size(); ++index) {
      if (ranks[index] == best) rivals.push_back(index);
    }
    std::optional<size_t> chosen = rivals[0];
    if (rivals.size() > 1 && clues_.evidence != nullptr && role != Role::objectness) {
      chosen = settle(rivals, role == Role::classes);
      if (!chosen && !order_decides) {
        throw Error(
            "decoder-mismatch"_code,
            cat("at stride ", level_.strides[0], ", ", rivals.size(), " tensors fit the role `",
                role, "`, and their values do not tell them apart"),
            "say what a stride's tensors hold, in the order of the outputs, such as --roles "
            "box,class or --roles class,box");
      }
      if (chosen) {
        clues_.assumed.insert(
            "of tensors with like shapes, the one with far lower values holds the scores");
      }
    }
    const auto at = rest_.begin() + static_cast<int64_t>(chosen.value_or(rivals[0]));
    const HeadMap map = *at;
    rest_.erase(at);
    return map;
  }

  int fitness_for_boxes(const HeadMap& map) const {
    const int64_t count = channels(map);
    if ((map.activation == Activation::sigmoid && family_.coding != BoxCoding::anchor) ||
        count < 4) {
      return 0;
    }
    if (count == int64_t{4} * family_.bins || family_.coding == BoxCoding::pixels) return 3;
    // Two or three bins would say next to nothing.
    if (!has_bins() || count % 4 != 0 || (count > 4 && count < 16)) return 0;
    return count == 4 ? 2 : 1;
  }

  int fitness_for_classes(const HeadMap& map) const {
    const bool is_face = family_.scoring.class_power == 0.5F && channels(map) == 1;
    const bool leaves_a_role = std::ranges::all_of(rest_, [&](const HeadMap& other) {
      return &other == &map || extra_of(channels(other), other.stated);
    });
    // Landmarks outnumber a face detector's classes.
    const bool is_fewest = !has_bins() && std::ranges::all_of(rest_, [&](const HeadMap& other) {
      return channels(other) >= channels(map);
    });
    return 1 + (leaves_a_role ? 8 : 0) + (map.activation || is_face ? 4 : 0) +
           (channels(map) != masks_ ? 2 : 0) + (is_fewest ? 1 : 0);
  }

  void read_separate() {
    const bool with_keypoints = family_.coding == BoxCoding::pixels;
    const HeadMap first = rest_.front();
    const HeadMap box = take(
        Role::box, [&](const HeadMap& map) { return fitness_for_boxes(map); }, false);
    add(Role::box, box, 0, with_keypoints ? 4 : channels(box));
    if (family_.may_lack_objectness && rest_.size() == 1) {
      level_.scoring = {};
    } else if (family_.has(Role::objectness)) {
      const auto is_one = [&](const HeadMap& map) { return channels(map) == 1 ? 1 : 0; };
      add(Role::objectness, take(Role::objectness, is_one, true), 0, 1);
    }
    // With the boxes first, the order is the usual one.
    const HeadMap classes = take(
        Role::classes, [&](const HeadMap& map) { return fitness_for_classes(map); },
        box.value == first.value);
    require(classes.activation != Activation::softmax ||
                level_.scoring.activation == Activation::softmax,
            "the graph gives its classes a softmax");
    add(Role::classes, classes, 0, family_.shares_classes ? classes.channels : channels(classes));
    if (with_keypoints && channels(box) > 4) add_extra(box, 4, channels(box) - 4);
    require(rest_.size() <= (family_.extras.empty() || with_keypoints ? 0 : 1), "stride ",
            level_.strides[0], " has more tensors than the family has roles");
    if (!rest_.empty()) add_extra(rest_[0], 0, channels(rest_[0]));
  }

  const FamilyTraits& family_;
  std::vector<HeadMap> rest_;
  int64_t anchors_;
  int32_t masks_;
  Clues& clues_;
  Detector level_;
};

}  // namespace

Detector read_level(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
                    Clues& clues) {
  return LevelReader(family, scale, anchors, masks, clues).read();
}

}  // namespace edgewise
