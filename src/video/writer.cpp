#include "video/writer.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <cerrno>
#include <cmath>

namespace edgewise {
namespace {

[[noreturn]] void fail_to_write(std::string_view cause) {
  throw Error("cannot-write"_code, cat("cannot write the annotated video: ", cause),
              "check that the disk has room, or leave out -o");
}

}  // namespace

VideoWriter::VideoWriter(const Path& path, const VideoFrame& first, double rate,
                         bool keeps_time) try
    : rate_(rate), keeps_time_(keeps_time) {
  const Camera& camera = first.camera;
  const bool is_full = is_yuv(camera.format) && camera.range == YuvRange::full;
  const char* standard =
      std::array{"smpte170m", "bt709",
                 "bt2020nc"}[is_yuv(camera.format) ? static_cast<size_t>(first.standard) : 0];
  std::vector<std::string> words = ffmpeg_command("error");
  // H.264 where ffmpeg has it, and else MPEG-4. This preset holds no frames back, so it ends at
  // once.
  append(words, std::vector<std::string>{
                    "-f",
                    "rawvideo",
                    "-pixel_format",
                    cat(ffmpeg_name(camera.format)),
                    "-video_size",
                    cat(camera.width, "x", camera.height),
                    "-framerate",
                    cat(rate),
                    "-i",
                    "pipe:0",
                    "-vf",
                    cat(is_yuv(camera.format) ? cat("setparams=colorspace=", standard, ",") : "",
                        "scale=in_range=", is_full ? "pc" : "tv",
                        ":out_range=tv,format=yuv420p,pad=ceil(iw/2)*2:ceil(ih/2)*2"),
                    "-colorspace",
                    standard,
                    "-color_range",
                    "tv",
                    "-preset",
                    "superfast",
                    "-q:v",
                    "4",
                    "-f",
                    "mp4",
                    "-y",
                    cat("file:", absolute(path))});
  auto [ours, theirs] = make_sockets();
  process_.emplace(std::move(words), std::vector{theirs.number(), -1, theirs.number()});
  socket_ = std::move(ours);
} catch (const Invalid& cause) {
  fail_to_write(cause.what());
}

void VideoWriter::add(VideoFrame& frame) {
  const double behind = keeps_time_ ? frame.time * rate_ - static_cast<double>(count_) : 0;
  // A long gap is a jump of the source's clock, and repeating frames would only widen the next.
  for (int64_t copies = 1 + std::lrint(std::clamp(behind, 0.0, rate_)); copies > 0;
       --copies, ++count_) {
    frame.for_each_piece([&](std::span<char> rest) {
      while (!rest.empty()) {
        const ssize_t size = send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (size < 0 && errno != EINTR) {
          finish();
          fail_to_write("ffmpeg has ended early");
        }
        rest = rest.subspan(std::max<ssize_t>(size, 0));
      }
    });
  }
}

void VideoWriter::finish() {
  shutdown(socket_.number(), SHUT_WR);
  std::string complaints;
  std::array<char, 1024> bytes{};
  for (ssize_t size = 1; size > 0 || (size < 0 && errno == EINTR);) {
    size = read(socket_.number(), bytes.data(), bytes.size());
    if (size > 0 && complaints.empty()) complaints.assign(bytes.data(), size);
  }
  while (!process_->ending()) poll(nullptr, 0, 1);
  if (!complaints.empty()) fail_to_write(split(complaints, '\n')[0]);
  if (const std::string ending = *process_->ending(); !ending.empty()) {
    fail_to_write("ffmpeg " + ending);
  }
}

}  // namespace edgewise
