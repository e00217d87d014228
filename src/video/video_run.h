#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "base/latency.h"
#include "base/supervisor.h"
#include "decode/tracker.h"
#include "runtime/session.h"
#include "video/source.h"

namespace edgewise {

struct VideoOptions {
  DecodeOptions decode;
  bool tracks = false;
  int threads = 1;
  SourceHints hints = {};
};

struct VideoSummary {
  int64_t frames = 0;  ///< That have results.
  int64_t dropped = 0;
  double frames_per_second = 0;

  /// For people.
  std::string text() const;
};

/// Throws an Error unless the model finds something that can be tracked.
void require_trackable(const Description& model);

/// A model on a video. One thread reads, while several sessions each work on a frame.
class VideoRun {
 public:
  /// `program` must outlive it.
  VideoRun(const Program& program, const std::string& source, VideoOptions options);
  VideoRun(const VideoRun&) = delete;
  VideoRun& operator=(const VideoRun&) = delete;
  ~VideoRun();

  /// Whether `next` would return without waiting, after waiting a moment.
  bool is_ready();
  /// The frames in their order, each until the next call, and null at the end. A failure is thrown
  /// once all frames before it have been given.
  VideoFrame* next();

  VideoSummary summary() const;
  const std::string& name() const { return source_.name(); }
  /// As VideoSource says, once there has been a frame.
  struct Facts {
    bool is_live = false;
    double rate = 0;
    std::optional<double> seconds;
    std::string damage;
  };
  Facts facts() const;

 private:
  struct Job {
    VideoFrame frame;
    bool is_done = false;
    std::exception_ptr failure;
  };
  using Jobs = std::list<Job>;

  void read_frames();
  void work(Session& session);
  void stop();
  bool can_deliver() const;

  VideoOptions options_;
  std::deque<Session> sessions_;
  VideoSource source_;
  Tracker tracker_;
  Supervisor supervisor_;  ///< Of its own threads.

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  // A job goes through these in turn, so that its memory is used again.
  Jobs free_;
  Jobs waiting_;
  Jobs started_;
  Jobs delivered_;
  bool has_ended_ = false;
  std::exception_ptr failure_;  ///< The source's.
  Facts facts_;
  VideoSummary summary_;
  Clock::time_point start_;
  std::vector<std::thread> threads_;
};

}  // namespace edgewise
