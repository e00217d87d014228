#include "tasks/detect/heads/decoders.h"

#include <set>

#include "cut/views.h"
#include "tasks/detect/heads/output_maps.h"

namespace edgewise {
namespace {

class HeadReader {
 public:
  HeadReader(const DecoderOptions& options, const Model& model, InputSize input)
      : options_(options), model_(model), input_(input), family_(family_of(options.decoder)) {
    adopt_plans();
  }

  std::set<std::string> assumed;

  /// Without anchors if the options have none.
  Heads read() {
    const Graph& graph = model_.graph;
    Network network(graph);
    network.grow();
    const std::vector<OutputSource> near = output_sources(graph, nullptr);
    const std::vector<OutputSource> far = output_sources(graph, &network);
    const bool near_are_maps = std::ranges::all_of(near, [&](const OutputSource& source) {
      return graph.type(source.value).is_real() && graph.shape(source.value).rank() == 4;
    });
    // Otherwise the tail may decode in some way, and its results must not be decoded again.
    if (!near_are_maps && far != near) {
      try {
        Heads heads = read_from(far);
        assumed.insert("the last layers are the head, whatever the graph computes after them");
        return heads;
      } catch (const Invalid&) {
        assumed.clear();
      }
    }
    return read_from(near);
  }

 private:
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
    require(family_.coding != BoxCoding::prior, "--anchors does not give each of the ",
            counted(levels, "level"), " its anchors");
    return family_.plans[0][0].anchors;
  }

  /// Prototypes are a finest scale of one map that is unlike the others.
  std::optional<HeadMap> take_prototypes(std::vector<Scale>& scales) const {
    const bool may_have = options_.decoder == Family::yolov5 || options_.decoder == Family::yolov8;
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
      for (size_t axis = 0; axis < 2 && family_.coding == BoxCoding::prior; ++axis) {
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
      Detector level =
          read_level(family_, scales[index], count,
                     prototypes ? static_cast<int32_t>(prototypes->channels) : 0, assumed);
      if (!anchors.empty()) level.anchors.emplace().emplace_back(anchors.begin(), anchors.end());
      apply_strides(level, index, scales.size());
      take_as_probabilities_if_usual(level, scales[index]);
      require(heads.add_level(level), "stride ", level.strides[0],
              " has other classes or bins than the strides before it");
    }
    heads.number_heads();
    heads.detector.batch = batch_at_ends(model_);
    require(!prototypes || heads.detector.masks,
            "the finest output is not a level, and no tensor holds its mask coefficients");
    if (prototypes) heads.values.push_back(prototypes->value);
    return heads;
  }

  /// Where no layer and no activation shows what the scores are, the family's custom decides.
  void take_as_probabilities_if_usual(Detector& level, const Scale& scale) {
    const ValueId id = level.grids[0].find(Role::classes)->head;
    const bool activated = std::ranges::any_of(
        scale.maps, [&](const HeadMap& map) { return map.value == id && map.activation; });
    if (activated || comes_from_layer(Dataflow(model_.graph), id)) return;
    const bool probabilities = options_.probabilities.value_or(family_.gives_probabilities);
    assumed.insert(cat("the scores are ", probabilities ? "probabilities" : "logits"));
    if (probabilities) level.scoring.activation = Activation::none;
  }

  const DecoderOptions& options_;
  const Model& model_;
  InputSize input_;
  FamilyTraits family_;
};

/// Nearly any maps can be read as some head, so only a family's usual form is worth a hint.
bool is_typical(const Detector& detector, Family decoder, std::span<const OutputSource> sources) {
  const auto any = [&](const auto& has) { return std::ranges::any_of(sources, has); };
  const bool softmax =
      any([](const OutputSource& source) { return source.activation == Activation::softmax; });
  const bool split = any([](const OutputSource& source) { return source.channels.has_value(); });
  if (decoder == Family::fastestdet) return softmax && sources.size() == 3;
  if (detector.strides.size() == 1) return false;
  if (decoder == Family::nanodet || decoder == Family::nanodet_plus) return detector.reg_max == 8;
  if (decoder == Family::yolov8) {
    return detector.reg_max == 16 ||
           (detector.reg_max == 1 && detector.task == DetectorTask::detect);
  }
  const bool has_faces = decoder == Family::yunet || decoder == Family::blazeface;
  return !split && has_faces == detector.keypoints.has_value();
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
      decoder == Family::ssd ? "give each level's prior sizes in pixels, such as --anchors "
                               "'10,10,16,16,24,24;32,32,48,48'"
                             : "give those of training in pixels, finest stride first; YOLOv5's "
                               "stock ones are --anchors "
                               "'10,13,16,30,33,23;30,61,62,45,59,119;116,90,156,198,373,326'");
}

}  // namespace

Heads read_as(const DecoderOptions& options, const Model& model, InputSize input,
              Reporter& reporter) {
  const BoxCoding coding = family_of(options.decoder).coding;
  if (needs_anchors(coding) && options.anchors.empty()) ask_for_anchors(options.decoder);
  warn_of_odd_anchors(options.anchors, reporter);
  HeadReader reader(options, model, input);
  try {
    require(needs_anchors(coding) || options.anchors.empty(), "that family has no anchor sizes");
    Heads heads = reader.read();
    if (coding == BoxCoding::prior) {
      reader.assumed.insert("the variances are 0.1 and 0.2, and the first class is the background");
    }
    if (options.decoder == Family::nanodet && model.graph.outputs.size() == 1) {
      reader.assumed.insert(
          "boxes refer to the cells' centres (for NanoDet-Plus, use --decoder nanodet-plus)");
    }
    reporter.note(
        "decoder-inferred"_code,
        cat("reading the outputs as ", options.decoder, " with ",
            counted(heads.detector.classes, "class"), " and strides ", heads.detector.strides,
            reader.assumed.empty() ? "" : ", assuming that ", join(reader.assumed, "; ")),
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
  const std::vector<OutputSource> sources = output_sources(model.graph, nullptr);
  std::vector<Family> fitting;
  for (size_t index = 0; index < names(Family{}).size(); ++index) {
    const DecoderOptions options{static_cast<Family>(index), {}, {}};
    try {
      const Detector detector = HeadReader(options, model, input).read().detector;
      if (is_typical(detector, options.decoder, sources)) fitting.push_back(options.decoder);
    } catch (const Invalid&) {
      // It is not of this family.
    }
  }
  return fitting;
}

bool is_of_family(const Detector& detector, Family decoder) {
  const BoxCoding coding =
      detector.box_coding == BoxCoding::distance ? BoxCoding::dfl : detector.box_coding;
  return coding == family_of(decoder).coding;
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
