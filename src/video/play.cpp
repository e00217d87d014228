#include "video/play.h"

#include <cmath>

#include "runtime/results.h"
#include "video/writer.h"

namespace edgewise {
namespace {

void report_progress(const VideoRun& run, Clock::time_point& last, Reporter& reporter) {
  const VideoSummary summary = run.summary();
  const VideoRun::Facts facts = run.facts();
  if (const int64_t total = std::llrint(facts.seconds.value_or(0) * facts.rate);
      total >= summary.frames) {
    reporter.progress(cat("running at ", fixed_text(summary.frames_per_second, 1), " fps"),
                      summary.frames, total);
  } else if (milliseconds_since(last) > 10'000) {
    last = Clock::now();
    reporter.step(summary.text());
  }
}

}  // namespace

VideoSummary play(VideoRun& run, const Description& model, const Annotation* annotation,
                  FunctionRef<void(const VideoFrame&)> deliver, Reporter& reporter) {
  std::optional<VideoWriter> writer;
  std::exception_ptr failure;
  Clock::time_point last = Clock::now();
  try {
    while (VideoFrame* frame = run.next()) {
      deliver(*frame);
      report_progress(run, last, reporter);
      if (annotation == nullptr) continue;
      if (!writer) writer.emplace(annotation->path, *frame, run.facts().rate, run.facts().is_live);
      draw(frame->pixels(), frame->findings, model, annotation->letterer);
      writer->add(*frame);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  if (writer) {
    const Supervisor::Scope undisturbed(nullptr);
    writer->finish();
    annotation->keep();
  }
  if (failure) {
    if (run.summary().frames > 0) reporter.step("stopped after " + run.summary().text());
    std::rethrow_exception(failure);
  }
  if (const std::string damage = run.facts().damage; !damage.empty()) {
    reporter.warn("video-damaged"_code,
                  cat("some frames of `", run.name(), "` are damaged: ", damage),
                  "their results may be wrong, and frames may be missing");
  }
  return run.summary();
}

}  // namespace edgewise
