#include "capi/boundary.h"
#include "capi/context.h"

using namespace edgewise;
using namespace edgewise::capi;

struct ew_tracker {
  Tracker own;
};

ew_status ew_video_open(ew_context* context, const char* source) {
  return guarded([&] {
    required(context, "context").clear_results();
    context->video.reset();
    if (source == nullptr) return;
    context->video.emplace(
        *context->loaded->program, source,
        VideoOptions{context->options, context->tracker.has_value(), context->threads});
  });
}

ew_status ew_video_next(ew_context* context, const ew_video_frame** frame) {
  return guarded([&] {
    required(frame, "frame") = nullptr;
    required(context, "context").clear_results();
    require_of_caller(context->video.has_value(), "no video is open");
    VideoFrame* own = context->video->next();
    if (own == nullptr) return;
    const Camera& camera = own->camera;
    const ew_frame pixels{static_cast<ew_format>(EW_RGB + static_cast<int>(camera.format)),
                          camera.width,
                          camera.height,
                          own->bytes.data(),
                          own->bytes.size(),
                          0,
                          static_cast<int32_t>(camera.range == YuvRange::full),
                          static_cast<int32_t>(camera.layout == Layout::nchw),
                          nullptr,
                          0,
                          0};
    context->findings.push_back(std::move(own->findings));
    context->publish_results();
    context->video_frame = {own->index, own->time, context->video->summary().dropped, pixels};
    *frame = &*context->video_frame;
  });
}

ew_status ew_tracker_create(ew_tracker** tracker) {
  return guarded([&] { required(tracker, "tracker") = new ew_tracker; });
}

void ew_tracker_free(ew_tracker* tracker) { delete tracker; }

ew_status ew_tracker_update(ew_tracker* tracker, const float* boxes, const float* scores,
                            size_t count, int64_t* tracks) {
  return guarded([&] {
    require_of_caller(count == 0 || (boxes != nullptr && scores != nullptr && tracks != nullptr),
                      "a list is null");
    Tracker& own = required(tracker, "tracker").own;
    std::fill_n(tracks, count, 0);
    for (const Detection& found : own.tracked({boxes, 4 * count}, {scores, count})) {
      tracks[found.class_index] = found.track.value();
    }
  });
}
