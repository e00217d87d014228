#include "runtime/results.h"
#include "base/json.h"
#include "capi/boundary.h"
#include "capi/context.h"
#include "capi/heads.h"
#include "capi/tensors.h"

using namespace edgewise;
using namespace edgewise::capi;

namespace {

const Description& start_results(ew_context& context) {
  context.clear_results();
  const Description& description = context.loaded->description();
  if (description.decoders.empty()) {
    throw Error("head-not-recognised"_code, "no decoder is known for the model's outputs",
                "call ew_run and read its outputs, or convert it with --decoder or --task");
  }
  return description;
}

void describe_detection(const Detection& found, ResultParts& parts, ew_result& result) {
  std::ranges::copy(found.box, std::begin(result.box));
  std::ranges::copy(found.smooth_box, std::begin(result.smooth_box));
  result.track = found.track.value_or(0);
  if (found.rotated_box) result.rotated_box = found.rotated_box->data();
  if (found.polygon) result.polygon = found.polygon->front().data();
  for (const auto& [position, visibility] : found.keypoints) {
    parts.keypoints.push_back({position[0], position[1], visibility.value_or(1)});
  }
  if (found.mask) parts.mask_runs = found.mask->runs();
  result.keypoints = parts.keypoints.data();
  result.keypoint_count = parts.keypoints.size();
  result.mask_runs = parts.mask_runs.data();
  result.mask_run_count = parts.mask_runs.size();
}

/// They point into `findings` and the context.
std::vector<ew_result> results_of(const Findings& findings, const LoadedModel& model, int32_t item,
                                  ew_context& context) {
  std::vector<ew_result> results;
  const auto add = [&](int32_t class_index, float score, bool is_named) -> ew_result& {
    ew_result& result = results.emplace_back();
    result.item = item;
    result.class_index = class_index;
    result.label = is_named ? model.labels.at(class_index).c_str() : "";
    result.score = score;
    return result;
  };
  for (const auto& [class_index, score] : findings.classes) add(class_index, score, true);
  for (const Detection& found : findings.detections) {
    ew_result& result = add(found.class_index, found.score, true);
    describe_detection(found, context.result_parts.emplace_back(), result);
    if (!found.then) continue;
    ResultParts& parts = context.result_parts.back();
    const std::vector inner =
        results_of(found.then->findings, *context.second_model, item, context);
    if (!inner.empty()) result.then = &(parts.then = inner[0]);
  }
  if (!findings.maps.empty() && !finds_objects(model.description().decoders)) {
    for (const auto& [class_index, share] : findings.maps[0].regions) add(class_index, share, true);
  }
  if (findings.line) add(0, findings.line->score, false).text = findings.line->text.c_str();
  if (!findings.embedding.empty()) {
    add(0, 1, false).embedding = findings.embedding.data();
    results.back().embedding_size = findings.embedding.size();
  }
  return results;
}

DecodeOptions decoding_of(const ew_context& context) {
  return context.tracker ? Tracker::decoding(context.options) : context.options;
}

void add_item(ew_context& context, Findings findings) {
  if (context.tracker) context.tracker->update(findings.detections);
  context.findings.push_back(std::move(findings));
}

}  // namespace

void ew_context::clear_results() {
  findings.clear();
  results.clear();
  result_parts.clear();
  maps.clear();
  video_frame.reset();
}

void ew_context::publish_results() {
  for (int32_t item = 0; item < std::ssize(findings); ++item) {
    append(results, results_of(findings[item], *loaded, item, *this));
    maps.push_back(mapped(findings[item].maps, [](const PixelMap& map) {
      return describe(map.name, map.values.type(), map.values.view().data());
    }));
  }
}

ew_status ew_set_option(ew_context* context, ew_option option, double value) {
  return guarded([&] {
    DecodeOptions& options = required(context, "context").options;
    require_of_caller(option >= EW_SCORE_THRESHOLD && option <= EW_YUV_STANDARD,
                      "there is no option ", int{option});
    if (option == EW_YUV_STANDARD) {
      constexpr std::array numbers{601.0, 709.0, 2020.0};
      require_of_caller(contains(numbers, value), "that option takes ", numbers, ", not ", value);
      context->standard =
          static_cast<YuvStandard>(std::ranges::find(numbers, value) - numbers.begin());
      return;
    }
    const double low = option == EW_MAX_RESULTS ? 1 : 0;
    const double high = option == EW_MAX_RESULTS ? INT32_MAX : 1;
    require_of_caller(value >= low && value <= high, "that option takes ", low, " to ", high,
                      ", not ", value);
    if (option == EW_SCORE_THRESHOLD) options.score_threshold = static_cast<float>(value);
    if (option == EW_IOU_THRESHOLD) options.iou_threshold = static_cast<float>(value);
    if (option == EW_MAX_RESULTS) {
      options.classes = options.max_detections.emplace(static_cast<int32_t>(value));
    }
    if (option == EW_MASKS) options.masks = value != 0;
    if (option != EW_TRACK) return;
    context->tracker.reset();
    if (value == 0) return;
    require_trackable(context->loaded->description());
    require_of_caller(context->loaded->description().batch() == 1, "a batch cannot be tracked");
    context->tracker.emplace();
  });
}

ew_status ew_set_classes(ew_context* context, const char* classes) {
  return guarded([&] {
    const Description& model = required(context, "context").loaded->description();
    context->options.only = classes != nullptr
                                ? classes_named(std::array{std::string(classes)}, model)
                                : std::vector<int32_t>();
  });
}

ew_status ew_set_then(ew_context* context, const ew_model* model) {
  return guarded([&] {
    const Description& first = required(context, "context").loaded->description();
    auto stage =
        model != nullptr ? std::make_unique<SecondStage>(first, *model->loaded->program) : nullptr;
    context->clear_results();
    context->video.reset();
    context->second_stage = std::move(stage);
    context->second_model = model != nullptr ? model->loaded : nullptr;
    context->options.then = context->second_stage.get();
  });
}

ew_status ew_predict(ew_context* context) {
  return guarded([&] {
    const Description& description = start_results(required(context, "context"));
    const DecodeOptions options = decoding_of(*context);
    require_of_caller(options.then == nullptr || context->pixels,
                      "a second model needs a frame, set after ew_set_then");
    context->session.select(options);
    context->run(false);
    const auto& placements = context->feeds.at(0).placements;
    const bool is_placed = std::ssize(placements) == description.batch();
    for (int32_t item = 0; item < description.batch(); ++item) {
      Findings findings =
          context->session.decode(is_placed ? placements[item] : std::nullopt, options, item);
      if (context->pixels) context->session.complete(Frame(*context->pixels), options, findings);
      add_item(*context, std::move(findings));
    }
    context->publish_results();
  });
}

ew_status ew_decode(ew_context* context, const ew_head* heads, size_t count, int32_t width,
                    int32_t height) {
  return guarded([&] {
    const Description& description = start_results(required(context, "context"));
    require_of_caller((width > 0 && height > 0) || (width == 0 && height == 0),
                      "an image cannot be ", width, "x", height);
    const std::vector<ew_tensor>& wanted = context->loaded->heads;
    require_of_caller(count == wanted.size(), "the model has ", counted(wanted.size(), "head"),
                      ", not ", count);
    required(heads, "heads");
    ChipHeads& given = context->given_heads;
    const size_t head_count = context->loaded->model().graph.heads.size();
    for (size_t index = 0; index < count; ++index) {
      given.set(index, native_head(heads[index], wanted[index]));
      if (index >= head_count) given.read(index);
    }
    std::optional<Placement> placement;
    if (width > 0 && head_count > 0) {
      placement = place({width, height}, context->loaded->image_input(0));
    }
    auto item = Decodable::from_chip(given.views(), count - head_count, Layout::nhwc, placement);
    item.unread = &given;
    add_item(*context, description.decode(item, decoding_of(*context)));
    context->publish_results();
  });
}

size_t ew_result_count(const ew_context* context) {
  return context != nullptr ? context->results.size() : 0;
}

const ew_result* ew_result_at(const ew_context* context, size_t index) {
  return context != nullptr ? item_or_null(context->results, index) : nullptr;
}

const ew_tensor* ew_result_map(const ew_context* context, size_t item, size_t index) {
  const auto* maps = context != nullptr ? item_or_null(context->maps, item) : nullptr;
  return maps != nullptr ? item_or_null(*maps, index) : nullptr;
}

const char* ew_results_json(ew_context* context) {
  const ew_status status = guarded([&] {
    const std::optional<ew_video_frame>& frame = required(context, "context").video_frame;
    std::optional<Moment> moment;
    if (frame) moment = {frame->index, frame->time};
    context->json = to_json(Document(mapped(context->findings, [&](const Findings& findings) {
      return result_json(frame ? context->video->name() : "", moment, findings,
                         context->loaded->description());
    })));
  });
  return status == EW_OK ? context->json.c_str() : nullptr;
}
