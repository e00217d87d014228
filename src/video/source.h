#pragma once

#include <deque>

#include "base/spawn.h"
#include "decode/findings.h"
#include "kernels/pixel/frame.h"

namespace edgewise {

/// Whether `word` means a video: a file with such an ending, a camera, a stream's URL, or `-`.
bool is_video(std::string_view word);
/// A URL loses its password and its query, which may hold one.
std::string without_secrets(std::string_view word);
/// Of the file that has its results drawn in.
std::string annotated_name(std::string_view word);

/// What is known of a source beforehand.
struct SourceHints {
  std::optional<ImageSize> size;  ///< What a camera is asked for.
  std::optional<Camera> raw;      ///< Standard input has such frames, and no container.
  bool is_busy = false;  ///< No core is free, so more threads for decoding would only add work.
};

struct VideoFrame {
  int64_t index = 0;  ///< Dropped frames count too.
  double time = 0;    ///< In seconds from the first.
  Camera camera;
  YuvStandard standard = YuvStandard::bt601;
  std::string bytes;
  Findings findings;

  Frame pixels() const;
  /// Its bytes as ffmpeg has them, which does not pad an odd width.
  void for_each_piece(FunctionRef<void(std::span<char>)> visit);
};

/// ffmpeg's name for that format.
std::string_view ffmpeg_name(PixelFormat format);
/// Its words up to those that differ. Throws an Error if it is not installed.
std::vector<std::string> ffmpeg_command(const char* log_level);

/// Frames from the program ffmpeg, which says in its log what they are.
class VideoSource {
 public:
  VideoSource(const std::string& word, const SourceHints& hints);

  /// False at the end. Throws an Error if that is not the video's own, and Interrupted.
  bool read(VideoFrame& frame);

  const std::string& name() const { return name_; }
  // These hold once a frame has been read.
  /// Whether it goes on without us.
  bool is_live() const { return is_remote_ && !seconds_; }
  double rate() const { return rate_; }
  std::optional<double> seconds() const { return seconds_; }
  /// The first of ffmpeg's complaints, if there was one.
  const std::string& damage() const { return damage_; }

 private:
  /// Until there are bytes or the end, unless a remote source stays silent.
  void await();
  void read_log();
  void note(std::string_view line);
  void note_frame(std::string_view line);
  bool fill(std::span<char> bytes);
  void finish();
  [[noreturn]] void fail(std::string_view cause) const;

  std::string word_;
  std::string name_;
  bool is_remote_ = false;
  bool never_ends_ = false;
  std::optional<Camera> raw_;
  std::optional<Spawned> process_;
  Descriptor frames_;
  Descriptor log_;
  std::string unread_;

  std::optional<Camera> camera_;
  YuvStandard standard_ = YuvStandard::bt601;
  double rate_ = 25;
  std::optional<double> seconds_;
  std::deque<std::optional<int64_t>> stamps_;  ///< In microseconds, of the frames that are to come.
  std::optional<int64_t> first_stamp_;
  int64_t count_ = 0;
  std::string damage_;
  std::string complaint_;  ///< The last, and the number of the frame that followed it.
  int64_t complaint_at_ = 0;
  bool is_cut_off_ = false;
};

}  // namespace edgewise
