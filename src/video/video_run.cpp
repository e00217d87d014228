#include "video/video_run.h"

namespace edgewise {
namespace {

std::deque<Session> sessions_for(const Program& program, const VideoOptions& options) {
  require_one_image(program.model().description);
  if (options.tracks) require_trackable(program.model().description);
  return parallel_sessions(program, options.threads);
}

}  // namespace

std::string VideoSummary::text() const {
  return cat(counted(frames, "frame"), " at ", fixed_text(frames_per_second, 1), " a second",
             dropped > 0 ? cat(", and ", dropped, " dropped") : "");
}

void require_trackable(const Description& model) {
  if (finds_objects(model.decoders)) return;
  throw Error("usage"_code, "tracking needs boxes, and the model is not a recognised detector",
              "leave out --track");
}

VideoRun::VideoRun(const Program& program, const std::string& source, VideoOptions options)
    : options_(std::move(options)),
      sessions_(sessions_for(program, options_)),
      source_(source, {options_.hints.size, options_.hints.raw,
                       program.engine() != nullptr && options_.threads <= 4}) {
  if (options_.tracks) options_.decode = Tracker::decoding(options_.decode);
  if (const Supervisor* outer = Supervisor::current()) supervisor_.ceilings = outer->ceilings;
  try {
    threads_.emplace_back([this] { read_frames(); });
    for (Session& session : sessions_) threads_.emplace_back([this, &session] { work(session); });
  } catch (const std::exception&) {
    stop();
    throw;
  }
}

VideoRun::~VideoRun() { stop(); }

void VideoRun::stop() {
  {
    const std::lock_guard lock(mutex_);
    supervisor_.cancel();
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void VideoRun::read_frames() {
  const Supervisor::Scope scope(&supervisor_);
  std::unique_lock lock(mutex_);
  try {
    while (!supervisor_.is_cancelled()) {
      Jobs own;
      if (free_.empty()) free_.emplace_back();
      own.splice(own.end(), free_, free_.begin());
      lock.unlock();
      const bool has_frame = source_.read(own.front().frame);
      lock.lock();
      facts_ = {source_.is_live(), source_.rate(), source_.seconds(), source_.damage()};
      if (!has_frame) break;
      if (own.front().frame.index == 0) start_ = Clock::now();
      if (facts_.is_live) {
        summary_.dropped += std::ssize(waiting_);
        free_.splice(free_.end(), waiting_);
      }
      waiting_.splice(waiting_.end(), own);
      changed_.notify_all();
      changed_.wait(lock, [&] { return waiting_.size() < 2 || supervisor_.is_cancelled(); });
    }
  } catch (...) {
    if (!lock) lock.lock();
    failure_ = std::current_exception();
  }
  has_ended_ = true;
  changed_.notify_all();
}

void VideoRun::work(Session& session) {
  const Supervisor::Scope scope(&supervisor_);
  std::unique_lock lock(mutex_);
  while (true) {
    // Results that nobody has taken yet must not pile up, or they would be old.
    changed_.wait(lock, [&] {
      return supervisor_.is_cancelled() ||
             (!waiting_.empty() && started_.size() <= sessions_.size());
    });
    if (supervisor_.is_cancelled()) return;
    started_.splice(started_.end(), waiting_, waiting_.begin());
    Job& job = started_.back();
    job.is_done = false;
    changed_.notify_all();
    lock.unlock();
    try {
      job.frame.findings = session.predict(job.frame.pixels(), options_.decode);
    } catch (...) {
      job.failure = std::current_exception();
    }
    lock.lock();
    job.is_done = true;
    changed_.notify_all();
  }
}

bool VideoRun::can_deliver() const {
  return started_.empty() ? has_ended_ && waiting_.empty() : started_.front().is_done;
}

bool VideoRun::is_ready() {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::milliseconds(20), [&] { return can_deliver(); });
}

VideoFrame* VideoRun::next() {
  for (stop_if_cancelled(); !is_ready();) stop_if_cancelled();
  std::unique_lock lock(mutex_);
  free_.splice(free_.end(), delivered_);
  if (const std::exception_ptr failure = started_.empty() ? failure_ : started_.front().failure) {
    std::rethrow_exception(failure);
  }
  if (started_.empty()) return nullptr;
  delivered_.splice(delivered_.end(), started_, started_.begin());
  summary_.frames_per_second =
      1000 * static_cast<double>(++summary_.frames) / milliseconds_since(start_);
  changed_.notify_all();
  lock.unlock();
  VideoFrame& frame = delivered_.front().frame;
  if (options_.tracks) tracker_.update(frame.findings.detections);
  return &frame;
}

VideoSummary VideoRun::summary() const {
  const std::lock_guard lock(mutex_);
  return summary_;
}

VideoRun::Facts VideoRun::facts() const {
  const std::lock_guard lock(mutex_);
  return facts_;
}

}  // namespace edgewise
