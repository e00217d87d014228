#include "video/source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/latency.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

constexpr std::array video_endings{".264",  ".265", ".3gp",  ".avi", ".flv",   ".h264", ".h265",
                                   ".hevc", ".ivf", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv",
                                   ".mov",  ".mp4", ".mpeg", ".mpg", ".mts",   ".mxf",  ".nut",
                                   ".ogv",  ".ts",  ".webm", ".wmv", ".y4m"};
constexpr std::array stream_schemes{"http", "https", "rtmp", "rtmps", "rtp",
                                    "rtsp", "rtsps", "srt",  "tcp",   "udp"};
/// Not playlists and scripts, by which a file could make it open others.
constexpr const char* file_formats =
    "asf,avi,flv,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mpjpeg,mxf,nut,ogg,"
    "rawvideo,yuv4mpegpipe,"
    "image2,bmp_pipe,jpeg_pipe,png_pipe,ppm_pipe,pgm_pipe,tiff_pipe,webp_pipe";
constexpr std::array<std::string_view, names(PixelFormat{}).size()> ffmpeg_names{
    "rgb24", "bgr24", "gray", "rgb0", "yuv444p", "nv12", "yuyv422", "yuv420p"};

constexpr int silent_seconds = 10;

/// Negative if there is nothing yet.
ssize_t read_some(const Descriptor& file, std::span<char> bytes) {
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it does not block.
  return read(file.number(), bytes.data(), bytes.size());
}

std::string scheme_of(std::string_view word) {
  const size_t end = word.find("://");
  const std::string scheme = end == std::string::npos ? "" : lowercase(word.substr(0, end));
  return contains(stream_schemes, scheme) ? scheme : "";
}

bool is_camera(std::string_view word) {
  return word.starts_with("/dev/video") || word.starts_with("/dev/v4l/");
}

/// What stands between `://` and `@`, with the `@`. People do not escape their passwords.
std::string_view login_in(std::string_view url) {
  const size_t start = url.find("://") + 3;
  const size_t at = url.rfind('@');
  return at == std::string::npos ? "" : url.substr(start, at + 1 - start);
}

void replace_all(std::string& text, std::string_view part, std::string_view by) {
  for (size_t at = 0; !part.empty() && (at = text.find(part, at)) != std::string::npos;
       at += by.size()) {
    text.replace(at, part.size(), by);
  }
}

/// The word after `key`, or nothing.
std::string_view value_in(std::string_view line, std::string_view key) {
  const size_t at = line.find(key);
  if (at == std::string::npos) return {};
  line = trim(line.substr(at + key.size()));
  return line.substr(0, line.find_first_of(" ,"));
}

std::vector<double> numbers_in(std::string_view word, char separator) {
  return mapped(split(word, separator),
                [](std::string_view part) -> double { return parse_float(part).value_or(0); });
}

/// It came in 5.1, and later versions have lost its old name.
const char* frame_rate_flag(const std::string& ffmpeg) {
  const Spawned trial({ffmpeg, "-fps_mode", "passthrough", "-version"}, {-1, -1, -1});
  while (!trial.ending()) poll(nullptr, 0, 1);
  return trial.ending()->empty() ? "-fps_mode" : "-vsync";
}

std::vector<std::string> input_words(const std::string& word, const SourceHints& hints) {
  const auto size = [](auto width, auto height) { return cat(width, "x", height); };
  if (const std::string scheme = scheme_of(word); !scheme.empty()) {
    const std::string url = scheme + word.substr(scheme.size());
    // Over UDP, lost packets would smear the frames.
    if (scheme.starts_with("rtsp")) return {"-rtsp_flags", "prefer_tcp", "-i", url};
    return {"-i", url};
  }
  if (word != "-") require_existing(word);
  if (is_camera(word)) {
    if (!hints.size) return {"-f", "v4l2", "-i", word};
    return {"-f", "v4l2", "-video_size", size(hints.size->width, hints.size->height), "-i", word};
  }
  std::vector<std::string> words{"-protocol_whitelist", "file,pipe", "-format_whitelist",
                                 file_formats};
  if (word != "-") {
    append(words, std::array<std::string, 2>{"-i", cat("file:", absolute(Path(word)))});
    return words;
  }
  if (isatty(STDIN_FILENO) != 0) {
    throw Error("usage"_code, "`-` means a video on standard input, and that is a terminal",
                "pipe one in, as in `cat street.h264 | edgewise run MODEL -`");
  }
  if (const std::optional<Camera>& raw = hints.raw) {
    append(words, std::vector<std::string>{"-f", "rawvideo", "-pixel_format",
                                           cat(ffmpeg_name(raw->format)), "-video_size",
                                           size(raw->width, raw->height)});
  }
  // In a file it can seek, which most MP4s need.
  append(words, std::array{"-i", is_file("/dev/stdin") ? "file:/dev/stdin" : "pipe:0"});
  return words;
}

}  // namespace

bool is_video(std::string_view word) {
  return word == "-" || is_camera(word) || !scheme_of(word).empty() ||
         (contains(video_endings, lowercase(Path(word).extension().string())) && !is_folder(word));
}

std::string without_secrets(std::string_view word) {
  if (scheme_of(word).empty()) return std::string(word);
  std::string url(word);
  url.erase(url.find("://") + 3, login_in(word).size());
  // Some cameras have theirs in the path.
  return url.substr(0, std::min(url.find('?'), lowercase(url).find("password=")));
}

std::string annotated_name(std::string_view word) {
  std::string stem = scheme_of(word).empty() ? Path(word).stem().string() : "stream";
  if (word == "-") stem = "stdin";
  return stem + ".annotated.mp4";
}

std::string_view ffmpeg_name(PixelFormat format) {
  return ffmpeg_names[static_cast<size_t>(format)];
}

std::vector<std::string> ffmpeg_command(const char* log_level) {
  const std::optional<Path> program = find_program("ffmpeg");
  if (!program) {
    throw Error("ffmpeg-missing"_code, "video needs the program `ffmpeg`, which is not on the PATH",
                "install it, such as with `sudo apt install ffmpeg`");
  }
  return {*program, "-nostdin", "-hide_banner", "-nostats", "-loglevel", log_level};
}

Frame VideoFrame::pixels() const {
  Frame frame(camera, bytes);
  frame.standard = standard;
  return frame;
}

void VideoFrame::for_each_piece(FunctionRef<void(std::span<char>)> visit) {
  std::span<char> rest(bytes);
  const bool is_padded = camera.pixel_bytes() == 1 && camera.pitch() != camera.width;
  for (int64_t y = 0; is_padded && y < camera.height; ++y, rest = rest.subspan(camera.pitch())) {
    visit(rest.first(camera.width));
  }
  visit(rest);
}

VideoSource::VideoSource(const std::string& word, const SourceHints& hints)
    : word_(word),
      name_(without_secrets(word)),
      is_remote_(is_camera(word) || !scheme_of(word).empty()),
      never_ends_(is_camera(word) || scheme_of(word).starts_with("rt")),
      raw_(word == "-" ? hints.raw : std::nullopt) {
  if (raw_ && raw_->pitch() != raw_->sized(raw_->width, raw_->height).pitch()) {
    throw Error("usage"_code, "frames on standard input cannot have padded rows",
                "leave out --row-stride");
  }
  const std::vector<std::string> input = input_words(word, hints);
  std::vector<std::string> words = ffmpeg_command("repeat+level+info");
  if (hints.is_busy) append(words, std::array{"-threads", "1"});
  append(words, input);
  try {
    // What a decoder gives is kept where we read it, and no frame is added or dropped.
    append(words, std::array{"-map", "0:v:0", frame_rate_flag(words[0]), "passthrough", "-vf",
                             "format=yuv420p|yuvj420p|nv12|yuyv422|yuv444p|yuvj444p|rgb24,"
                             "settb=1/1000000,showinfo=checksum=0",
                             "-threads", "1", "-flush_packets", "1", "-avioflags", "direct", "-f",
                             "rawvideo", "pipe:1"});
    auto [frames, frames_end] = make_sockets();
    auto [log, log_end] = make_pipe();
    constexpr int room = 1 << 22;  // As much of a frame as the system allows.
    setsockopt(frames_end.number(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    for (const Descriptor* own : {&frames, &log}) fcntl(own->number(), F_SETFL, O_NONBLOCK);
    process_.emplace(
        std::move(words),
        std::vector{word == "-" ? STDIN_FILENO : -1, frames_end.number(), log_end.number()},
        std::vector<std::string>{"AV_LOG_FORCE_NOCOLOR=1"});
    frames_ = std::move(frames);
    log_ = std::move(log);
  } catch (const Invalid& cause) {
    fail(cause.what());
  }
}

void VideoSource::note_frame(std::string_view line) {
  stamps_.push_back(parse_integer(value_in(line, " pts:")));
  if (camera_) return;  // ffmpeg scales later frames to the first one's size.
  std::string format(value_in(line, " fmt:"));
  const bool is_full = format.starts_with("yuvj");
  replace_all(format, "yuvj", "yuv");
  const auto known = std::ranges::find(ffmpeg_names, format);
  const std::vector<double> size = numbers_in(value_in(line, " s:"), 'x');
  if (known == ffmpeg_names.end() || size.size() != 2 || size[0] < 1 || size[1] < 1) return;
  require_within(Ceiling::pixels, static_cast<int64_t>(std::min(size[0] * size[1], 1e18)),
                 "a frame of `", name_, "` has ", value_in(line, " s:"), " pixels");
  camera_ = {static_cast<PixelFormat>(known - ffmpeg_names.begin()),
             is_full ? YuvRange::full : YuvRange::video,
             format == "yuv444p" ? Layout::nchw : Layout::nhwc, static_cast<int32_t>(size[0]),
             static_cast<int32_t>(size[1])};
  if (raw_ && is_yuv(raw_->format)) camera_->range = raw_->range;
}

void VideoSource::note(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (has(" pts_time:") && has(" fmt:")) return note_frame(line);
  if (has("[error]") || has("[fatal]")) {
    // These say nothing of the frames.
    if (has("monotonically") || has("APP fields") || has("Conversion failed")) return;
    complaint_ =
        trim(line.substr(line.find(']', line.find(has("[error]") ? "[error]" : "[fatal]")) + 1));
    replace_all(complaint_, word_, name_);
    if (is_remote_ && !is_camera(word_)) replace_all(complaint_, login_in(word_), "");
    complaint_at_ = count_ + std::ssize(stamps_);
    // From version 7 on, the demuxer says so many frames ahead.
    is_cut_off_ = is_cut_off_ || has("File ended prematurely") || has(": partial file");
    if (damage_.empty() && complaint_at_ > 0) damage_ = complaint_;
  }
  if (count_ > 0) return;
  if (const auto time = numbers_in(value_in(line, "]   Duration:"), ':'); time.size() == 3) {
    seconds_ = 3600 * time[0] + 60 * time[1] + time[2];
  }
  if (!has("showinfo")) return;
  if (const auto rate = numbers_in(value_in(line, " frame_rate:"), '/');
      rate.size() == 2 && rate[0] > 0 && rate[1] > 0 && rate[0] <= 1000 * rate[1]) {
    rate_ = rate[0] / rate[1];
  }
  if (camera_ && value_in(line, "color_range:") == "pc") camera_->range = YuvRange::full;
  if (value_in(line, "color_space:") == "bt709") standard_ = YuvStandard::bt709;
  if (value_in(line, "color_space:").starts_with("bt2020")) standard_ = YuvStandard::bt2020;
}

void VideoSource::read_log() {
  std::array<char, 4096> bytes{};
  while (log_) {
    const ssize_t size = read_some(log_, bytes);
    if (size < 0) break;
    if (size == 0) log_ = Descriptor();
    unread_.append(bytes.data(), size);
    size_t start = 0;
    for (size_t end = 0; (end = unread_.find('\n', start)) != std::string::npos; start = end + 1) {
      note(std::string_view(unread_).substr(start, end - start));
    }
    unread_.erase(0, start);
  }
}

void VideoSource::await() {
  const Clock::time_point start = Clock::now();
  // At first, ffmpeg itself takes some seconds to look at a stream.
  while (!is_remote_ || milliseconds_since(start) < 1000 * silent_seconds * (count_ == 0 ? 2 : 1)) {
    stop_if_cancelled();
    std::array<pollfd, 2> requests{{{frames_.number(), POLLIN, 0}, {log_.number(), POLLIN, 0}}};
    poll(requests.data(), requests.size(), 20);
    if (requests[1].revents != 0) read_log();
    if (requests[0].revents != 0) return;
  }
  fail(cat("it has sent no frame for ", fixed_text(milliseconds_since(start) / 1000, 0),
           " seconds"));
}

bool VideoSource::fill(std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t size = read_some(frames_, bytes);
    if (size == 0) return false;
    if (size < 0) await();
    if (size > 0) bytes = bytes.subspan(size);
  }
  return true;
}

bool VideoSource::read(VideoFrame& frame) {
  await();
  read_log();  // A frame is logged before it is written.
  if (!camera_) {
    finish();
    return false;
  }
  frame.camera = *camera_;
  frame.standard = standard_;
  frame.bytes.resize(camera_->frame_bytes());
  bool is_whole = true;
  frame.for_each_piece([&](std::span<char> piece) { is_whole = is_whole && fill(piece); });
  if (!is_whole) {
    finish();
    return false;
  }
  const std::optional<int64_t> stamp = stamps_.empty() ? std::nullopt : stamps_.front();
  if (!stamps_.empty()) stamps_.pop_front();
  if (count_ == 0) first_stamp_ = stamp;
  frame.time = stamp && first_stamp_ ? static_cast<double>(*stamp - *first_stamp_) / 1e6
                                     : static_cast<double>(count_) / rate_;
  frame.index = count_++;
  return true;
}

void VideoSource::finish() {
  frames_ = Descriptor();
  std::optional<std::string> ending;
  while (!(ending = process_->ending())) {
    stop_if_cancelled();
    read_log();
    poll(nullptr, 0, 1);
  }
  read_log();
  // It ends in peace where a file is cut off, but complains just before. Decoders hold some frames.
  constexpr int64_t held_frames = 16;
  is_cut_off_ = is_cut_off_ || (!complaint_.empty() && complaint_at_ + held_frames >= count_);
  if (is_cut_off_ || !ending->empty()) fail(complaint_.empty() ? "ffmpeg " + *ending : complaint_);
  if (count_ == 0) fail("it has no frames");
  if (never_ends_ && !seconds_) fail("the other side has closed it");
}

void VideoSource::fail(std::string_view cause) const {
  if (count_ > 0) {
    throw Error("video-broken"_code,
                cat("`", name_, "` breaks off after ", counted(count_, "frame"), ": ", cause),
                is_remote_ ? "the results up to there are kept; check the camera and its connection"
                           : "the results up to there are kept; copy or record it again");
  }
  std::string help = "check that a player can open it; lists of other files are not followed";
  if (is_remote_) help = "check the address and the login, and that nothing else holds the camera";
  if (word_ == "-") {
    help =
        "an MP4 cannot be piped, so name the file; raw frames need --input-type and --frame-size";
  }
  throw Error("video-unreadable"_code, cat("cannot read the video `", name_, "`: ", cause), help);
}

}  // namespace edgewise
