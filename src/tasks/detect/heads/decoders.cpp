#include "tasks/detect/heads/decoders.h"

#include <set>

#include "cut/views.h"
#include "tasks/detect/heads/output_maps.h"
#include "tasks/detect/heads/tables.h"

namespace edgewise {
namespace {

class HeadReader {
 public:
  HeadReader(const DecoderOptions& options, const Model& model, InputSize input, Evidence* evidence)
      : clues{evidence},
        options_(options),
        model_(model),
        input_(input),
        family_(family_of(options.decoder)) {
    adopt_plans();
  }

  Clues clues;

  /// Without anchors if the options have none.
  Heads read() {
    if (family_.coding == BoxCoding::table) {
      return read_queries(model_, input_, options_.decoder, nullptr);
    }
    const Graph& graph = model_.graph;
    Network network(graph);
    network.grow();
    const std::vector<OutputSource> near = output_sources(graph, nullptr);
    const std::vector<OutputSource> far = output_sources(graph, &network);
    if (far == near) return read_from(near);
    const auto is_map = [&](const OutputSource& source) {
      return graph.type(source.value).is_real() && graph.shape(source.value).rank() == 4;
    };
    // Otherwise the tail may decode in some way, and its results must not be decoded again.
    const bool near_first = std::ranges::all_of(near, is_map);
    if (std::optional<Heads> heads = near_first ? attempt(near) : std::nullopt) return *heads;
    std::optional<Heads> heads = attempt(far);
    if (!heads) return read_from(near);
    clues.assumed.insert("the last layers are the head, whatever the graph computes after them");
    return *heads;
  }

 private:
  std::optional<Heads> attempt(std::span<const OutputSource> sources) try {
    return read_from(sources);
  } catch (const Invalid&) {
    clues.assumed.clear();
    return std::nullopt;
  }

  /// What the flags say of the levels replaces the family's habits.
  void adopt_plans() {
    if (!options_.strides.empty()) {
      const int32_t usual = family_.plans.empty() ? 1 : family_.plans[0][0].anchors;
      const bool varies = family_.coding == BoxCoding::pixels && options_.strides.size() == 2;
      std::vector<LevelPlan> plan;
      plan.reserve(options_.strides.size());
      for (const int32_t stride : options_.strides) {
        plan.push_back({stride, varies ? family_.plans[0][plan.size()].anchors : usual});
      }
      family_.plans = {plan};
      for (const LevelPlan& level : plan) family_.plans.push_back({level});
    }
    for (std::vector<LevelPlan>& plan : family_.plans) {
      for (size_t level = 0; level < plan.size() && plan.size() > 1; ++level) {
        if (const size_t count = anchors_of(level, plan.size()).size()) {
          plan[level].anchors = static_cast<int32_t>(count);
        }
      }
    }
  }

  /// Empty if the flag does not fit that many levels.
  std::span<const Anchor> anchors_of(size_t level, size_t levels) const {
    const auto& lists = options_.anchors;
    if (lists.size() == levels) return lists[level];
    if (lists.size() != 1 || lists[0].size() % levels != 0) return {};
    return std::span(lists[0]).subspan(level * lists[0].size() / levels, lists[0].size() / levels);
  }

  int64_t anchor_count(const Scale& scale, size_t level, size_t levels) const {
    if (scale.maps[0].anchors > 0) return scale.maps[0].anchors;
    if (const size_t given = anchors_of(level, levels).size()) return static_cast<int64_t>(given);
    const int64_t narrowest = std::min(scale.maps.front().channels, scale.maps.back().channels);
    if (family_.coding == BoxCoding::pixels) return narrowest;
    if (options_.decoder == Family::scrfd) {
      return std::ranges::min(mapped(scale.maps, &HeadMap::channels));
    }
    require(!family_.plans.empty(), "--anchors does not give each of the ",
            counted(levels, "level"), " its anchors");
    return family_.plans[0][0].anchors;
  }

  /// Prototypes are a finest scale of one map that is unlike the others.
  std::optional<HeadMap> take_prototypes(std::vector<Scale>& scales) const {
    const bool may_have = contains(family_.extras, Role::mask_coefficients);
    if (!may_have || scales.size() < 2 || scales[0].maps.size() > 1) return std::nullopt;
    const HeadMap map = scales[0].maps[0];
    if (scales[1].maps.size() == 1 && scales[1].maps[0].channels == map.channels) {
      return std::nullopt;
    }
    scales.erase(scales.begin());
    return map;
  }

  void apply_strides(Detector& level, size_t index, size_t levels) {
    Grid& grid = level.grids[0];
    const std::array sizes{grid.width, grid.height};
    if (options_.strides.empty()) {
      for (size_t axis = 0; axis < 2 && options_.decoder == Family::ssd; ++axis) {
        grid.step[axis] = static_cast<float>(input_[axis]) / static_cast<float>(sizes[axis]);
      }
      return;
    }
    require(options_.strides.size() == levels, "--strides has ",
            counted(options_.strides.size(), "value"), ", and the head has ",
            counted(levels, "level"));
    const int64_t stride = level.strides[0] = options_.strides[index];
    for (size_t axis = 0; axis < 2; ++axis) {
      require(std::abs(sizes[axis] * stride - input_[axis]) < 2 * stride, "a stride of ", stride,
              " does not give ", grid.width, "x", grid.height, " cells");
      grid.step[axis] = static_cast<float>(stride);
    }
  }

  Heads read_from(std::span<const OutputSource> sources) {
    std::vector<Scale> scales = group_by_scale(as_maps(sources, model_, input_, family_), input_);
    const std::optional<HeadMap> prototypes = take_prototypes(scales);
    require(!scales.empty(), "the outputs are constant");
    Heads heads;
    for (size_t index = 0; index < scales.size(); ++index) {
      const std::span<const Anchor> anchors = anchors_of(index, scales.size());
      const int64_t count = anchor_count(scales[index], index, scales.size());
      require(options_.anchors.empty() || std::ssize(anchors) == count,
              "--anchors does not give each of the ", counted(scales.size(), "level"),
              " its anchors");
      check_listed_anchors(scales[0], anchor_count(scales[0], 0, scales.size()));
      state_roles(scales[index], scales[0], heads);
      Detector level =
          read_level(family_, scales[index], count,
                     prototypes ? static_cast<int32_t>(prototypes->channels) : 0, clues);
      if (!anchors.empty()) level.anchors.emplace().emplace_back(anchors.begin(), anchors.end());
      apply_strides(level, index, scales.size());
      take_as_probabilities_if_usual(level, scales[index]);
      require(heads.add_level(level), "stride ", level.strides[0],
              " has other classes or bins than the strides before it");
    }
    // The original RetinaFace has its classes before its anchors, and boxes of another kind.
    require(options_.decoder != Family::retinaface ||
                std::ranges::none_of(sources,
                                     [](const OutputSource& source) {
                                       return source.activation && source.columns == 0;
                                     }),
            "its scores are not a list of candidates");
    heads.number_heads();
    heads.detector.batch = batch_at_ends(model_);
    require(!prototypes || heads.detector.masks,
            "the finest output is not a level, and no tensor holds its mask coefficients");
    if (prototypes) heads.values.push_back(prototypes->value);
    return heads;
  }

  /// Lists whose rows are all the same part of their maps' channels show the anchors of a cell.
  static void check_listed_anchors(const Scale& scale, int64_t anchors) {
    const auto listed = [](const HeadMap& map) {
      return map.anchors == 0 && map.listed_columns > 0 && map.channels % map.listed_columns == 0
                 ? map.channels / map.listed_columns
                 : 1;
    };
    const int64_t count = listed(scale.maps[0]);
    require(count == 1 || count == anchors || scale.maps.size() == 1 ||
                !std::ranges::all_of(scale.maps,
                                     [&](const HeadMap& map) { return listed(map) == count; }),
            "they have ", count, " candidates for each cell");
  }

  /// The finest level has the most evidence, so others that are like it follow it.
  void state_roles(Scale& scale, const Scale& finest, const Heads& heads) const {
    if (!options_.roles.empty()) {
      require(options_.roles.size() == scale.maps.size(), "--roles names ",
              counted(options_.roles.size(), "tensor"), ", and stride ", scale.stride, " has ",
              scale.maps.size());
      for (size_t index = 0; index < scale.maps.size(); ++index) {
        scale.maps[index].stated = options_.roles[index];
      }
      return;
    }
    if (heads.detector.grids.empty() ||
        !std::ranges::equal(scale.maps, finest.maps, {}, &HeadMap::channels, &HeadMap::channels)) {
      return;
    }
    for (size_t index = 0; index < scale.maps.size(); ++index) {
      const HeadMap& like = finest.maps[index];
      for (const Strip& strip : heads.detector.grids[0].strips) {
        if (strip.head == like.value && strip.first == like.place.first) {
          scale.maps[index].stated = strip.role;
        }
      }
    }
  }

  /// Where no layer and no activation shows what the scores are, the family's custom decides.
  void take_as_probabilities_if_usual(Detector& level, const Scale& scale) {
    const ValueId id = level.grids[0].find(Role::classes)->head;
    const bool activated = std::ranges::any_of(
        scale.maps, [&](const HeadMap& map) { return map.value == id && map.activation; });
    if (activated || comes_from_layer(Dataflow(model_.graph), id)) return;
    const bool probabilities = options_.probabilities.value_or(family_.gives_probabilities);
    clues.assumed.insert(cat("the scores are ", probabilities ? "probabilities" : "logits"));
    if (probabilities) level.scoring.activation = Activation::none;
  }

  const DecoderOptions& options_;
  const Model& model_;
  InputSize input_;
  FamilyTraits family_;
};

/// Nearly any maps can be read as some head, so only a family's usual form is worth a hint.
bool is_typical(const Heads& heads, Family decoder, const Graph& graph) {
  const std::vector<OutputSource> sources = output_sources(graph, nullptr);
  const Detector& detector = heads.detector;
  if (detector.format) return true;
  const auto any = [&](const auto& has) { return std::ranges::any_of(sources, has); };
  const bool softmax =
      any([](const OutputSource& source) { return source.activation == Activation::softmax; });
  const bool split = any([](const OutputSource& source) { return source.channels.has_value(); });
  const Grid& grid = detector.grids[0];
  const ValueId boxes = heads.values[grid.find(Role::box)->head];
  const bool is_shared = grid.find(Role::box)->head == grid.find(Role::classes)->head;
  const bool is_layers_own = comes_from_layer(Dataflow(graph), boxes);
  // A tail that works on the boxes has a formula of its own.
  if (!any([&](const OutputSource& source) { return source.value == boxes; }) &&
      decoder != Family::rtmdet) {
    return false;
  }
  if (decoder == Family::fastestdet) return softmax && sources.size() == 3;
  if (detector.strides.size() == 1) return false;
  switch (decoder) {
    case Family::nanodet:
    case Family::nanodet_plus: return detector.reg_max == 8;
    case Family::picodet: return detector.reg_max == 8 && !is_shared;
    case Family::ppyoloe: return detector.reg_max == 17 && !is_shared;
    case Family::yolov8:
      return (detector.reg_max == 16 && (!is_shared || split || !is_layers_own)) ||
             (detector.reg_max == 1 && detector.task == DetectorTask::detect);
    case Family::yolox: return !is_shared && !detector.keypoints;
    case Family::yolov5_face: return detector.classes == 1 && detector.keypoints;
    case Family::yolo_fastest_v2: return softmax;
    case Family::rtmdet: return !is_shared;
    case Family::scrfd: return grid.anchors > 1 && detector.classes == 1;
    case Family::yunet:
    case Family::blazeface: return detector.keypoints && detector.classes == 1;
    case Family::retinaface:
      return detector.keypoints && detector.classes == 1 && sources[0].columns > 0;
    default: return !split;
  }
}

/// Whether, as in a trained head with anchors, each one's objectness is low and its shifts are not.
bool shows_anchors(const Heads& heads, Evidence& evidence) {
  const Grid& grid = heads.detector.grids[0];
  for (int32_t anchor = 0; anchor < grid.anchors; ++anchor) {
    const auto typical = [&](Role role, int64_t channels) {
      Strip place = *grid.find(role);
      place.first += anchor * place.anchor_step;
      return evidence
          .typical_logit({heads.values[place.head], channels, grid.height, grid.width, place})
          .value_or(NAN);
    };
    if (!(typical(Role::objectness, 1) < -2 && std::abs(typical(Role::box, 2)) < 1.5F)) {
      return false;
    }
  }
  return true;
}

void warn_of_odd_anchors(const std::vector<std::vector<Anchor>>& levels, Reporter& reporter) {
  Anchor largest{};
  std::vector<float> areas;
  areas.reserve(levels.size());
  for (const std::vector<Anchor>& level : levels) {
    float area = 0;
    for (const auto& [width, height] : level) {
      largest = {std::max(largest[0], width), std::max(largest[1], height)};
      area = std::max(area, width * height);
    }
    areas.push_back(area);
  }
  if (areas.empty()) return;
  const auto doubt = [&](std::string_view what, const char* help) {
    reporter.warn("decoder-inferred"_code, cat("the anchors ", what), help);
  };
  if (std::max(largest[0], largest[1]) <= 1) {
    throw Error("decoder-mismatch"_code, "the anchors are all 1 or less, so they are not in pixels",
                "multiply them by the input's width and height");
  }
  if (largest[0] > 3 * largest[1]) {
    doubt("are far wider than high", "if they have decimal commas, write points in their place");
  } else if (areas.front() > areas.back()) {
    doubt("shrink from level to level", "give those of the finest stride first");
  }
}

[[noreturn]] void ask_for_anchors(Family decoder) {
  throw Error(
      "anchors-missing"_code,
      cat("--decoder ", decoder, " needs anchors, and a model without its tail does not hold them"),
      decoder == Family::retinaface
          ? "give each level's prior sizes in pixels; RetinaFace's stock ones are --anchors "
            "'16,16,32,32;64,64,128,128;256,256,512,512'"
      : decoder == Family::ssd ? "give each level's prior sizes in pixels, such as --anchors "
                                 "'10,10,16,16,24,24;32,32,48,48'"
                               : "give those of training in pixels, finest stride first; YOLOv5's "
                                 "stock ones are --anchors "
                                 "'10,13,16,30,33,23;30,61,62,45,59,119;116,90,156,198,373,326'");
}

}  // namespace

Heads read_as(const DecoderOptions& options, const Model& model, InputSize input,
              Evidence& evidence, Reporter& reporter) {
  const BoxCoding coding = family_of(options.decoder).coding;
  if (needs_anchors(coding) && options.anchors.empty()) ask_for_anchors(options.decoder);
  warn_of_odd_anchors(options.anchors, reporter);
  HeadReader reader(options, model, input, &evidence);
  try {
    require(needs_anchors(coding) || options.anchors.empty(), "that family has no anchor sizes");
    Heads heads = reader.read();
    if (coding == BoxCoding::prior) {
      reader.clues.assumed.insert(
          "the variances are 0.1 and 0.2, and the first class is the background");
    }
    if (coding == BoxCoding::anchor_exp) reader.clues.assumed.insert("`scale_x_y` is 1");
    if (options.decoder == Family::nanodet && model.graph.outputs.size() == 1) {
      reader.clues.assumed.insert(
          "boxes refer to the cells' centres (for NanoDet-Plus, use --decoder nanodet-plus)");
    }
    reporter.note("decoder-inferred"_code,
                  cat("reading the outputs as ", options.decoder, " with ",
                      counted(heads.detector.classes, "class"),
                      heads.detector.format ? "" : cat(" and strides ", heads.detector.strides),
                      reader.clues.assumed.empty() ? "" : ", assuming that ",
                      join(reader.clues.assumed, "; ")),
                  "no tail confirms this, so check the boxes on an image");
    return heads;
  } catch (const Invalid& cause) {
    std::vector<Shape> shapes = mapped(model.description.outputs, &Port::shape);
    const std::vector<Family> fitting = decoders_that_fit(model, input);
    throw Error("decoder-mismatch"_code,
                cat("--decoder ", options.decoder, " does not fit the outputs ", join(shapes), ": ",
                    cause.what()),
                cat("check --decoder, --anchors and --strides",
                    fitting.empty() ? "" : "; the shapes would fit ", join(fitting)));
  }
}

std::vector<Family> decoders_that_fit(const Model& model, InputSize input) {
  std::vector<Family> fitting;
  std::optional<Heads> with_anchors;
  for (size_t index = 0; index < names(Family{}).size(); ++index) {
    const DecoderOptions options{static_cast<Family>(index), {}, {}};
    try {
      const Heads heads = HeadReader(options, model, input, nullptr).read();
      if (!is_typical(heads, options.decoder, model.graph)) continue;
      fitting.push_back(options.decoder);
      if (options.decoder == Family::yolov5) with_anchors = heads;
    } catch (const Invalid&) {
      // It is not of this family.
    }
  }
  const auto lacks_anchors = [](Family family) { return !needs_anchors(family_of(family).coding); };
  if (Evidence evidence(model.description, model.graph);
      with_anchors && std::ranges::any_of(fitting, lacks_anchors) &&
      shows_anchors(*with_anchors, evidence)) {
    std::erase_if(fitting, lacks_anchors);
  }
  return fitting;
}

bool is_of_family(const Detector& detector, Family decoder) {
  const auto kind = [](BoxCoding coding) {
    return coding == BoxCoding::distance || coding == BoxCoding::exp_distance ? BoxCoding::dfl
                                                                              : coding;
  };
  return kind(detector.box_coding) == kind(family_of(decoder).coding);
}

void check_agreement(const DecoderOptions& options, const Detector& detector) {
  const auto sizes = [](const std::vector<std::vector<Anchor>>& levels) {
    std::vector<float> all;
    for (const std::vector<Anchor>& level : levels) {
      for (const auto& [width, height] : level) all.insert(all.end(), {width, height});
    }
    return all;
  };
  const auto refuse = [](const char* flag, const std::string& own) {
    throw Error("decoder-mismatch"_code,
                cat(flag, " contradicts the model, which has ", own.empty() ? "none" : own),
                "leave it out; it is for a source model without its tail");
  };
  const auto is_near = [](float a, float b) { return std::abs(a - b) <= 0.51F; };
  const std::vector<float> own = detector.anchors ? sizes(*detector.anchors) : std::vector<float>();
  if (!options.anchors.empty() && !std::ranges::equal(sizes(options.anchors), own, is_near)) {
    refuse("--anchors", join(own, ","));
  }
  if (!options.strides.empty() && options.strides != detector.strides) {
    refuse("--strides", join(detector.strides, ","));
  }
}

}  // namespace edgewise
