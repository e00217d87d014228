#include "diagnose/doctor/frame_faults.h"

#include <cmath>
#include <utility>

namespace edgewise {
namespace {

void for_each_frame(std::span<const Frames> frames, const FrameReading& reading,
                    FunctionRef<void(const Frame&)> visit) {
  for (const Frames& one : frames) reading.read(one, visit);
}

/// The root of the mean squared step between neighbours, and between a pixel's colours.
double coarseness(std::span<const Frames> frames, const FrameReading& reading) {
  double squares = 0;
  double count = 1;
  for_each_frame(frames, reading, [&](const Frame& frame) {
    const Frame::Component& first = frame.components()[0];
    for (const Frame::Component& part : frame.components()) {
      for (int64_t y = 1; y < frame.size().height; y += 2) {
        for (int64_t x = 1; x < frame.size().width; x += 2) {
          const double value = part.row(y)[part.column(x)];
          squares += std::pow(value - part.row(y)[part.column(x - 1)], 2) +
                     std::pow(value - part.row(y - 1)[part.column(x)], 2);
          // Packed bytes that are read as planes give three unrelated images.
          if (!is_yuv(frame.camera().format)) {
            squares += std::pow(value - first.row(y)[first.column(x)], 2) / 16;
          }
          count += 2;
        }
      }
    }
  });
  return std::sqrt(squares / count);
}

/// Takes `other` if the images are plainly smoother that way.
std::optional<std::string> prefer(std::span<const Frames> frames, FrameReading& reading,
                                  const FrameReading& other) {
  const double before = coarseness(frames, reading);
  const double after = coarseness(frames, other);
  if (after >= 0.85 * before) return std::nullopt;
  reading = other;
  return cat("read that way, neighbouring pixels differ by ", fixed_text(after, 1), " instead of ",
             fixed_text(before, 1));
}

void check_range(std::span<const Frames> frames, FrameReading& reading) {
  double outside = 0;
  double at_ends = 0;
  double count = 0;
  for_each_frame(frames, reading, [&](const Frame& frame) {
    const Frame::Component& luma = frame.components()[0];
    for (int64_t y = 0; y < frame.size().height; ++y) {
      for (int64_t x = 0; x < frame.size().width; ++x) {
        const int value = luma.row(y)[luma.column(x)];
        outside += value < 12 || value > 242 ? 1 : 0;
        at_ends += value <= 20 || value >= 231 ? 1 : 0;
        ++count;
      }
    }
  });
  // A dull scene in the full range also stays within 16 to 235, but does not pile up at the ends.
  const bool is_full = outside > 0.002 * count;
  const bool is_video = outside < 1e-5 * count && at_ends > 0.005 * count;
  YuvRange& range = reading.camera.range;
  if (range == YuvRange::full ? !is_video : !is_full) return;
  const YuvRange stated = std::exchange(range, is_full ? YuvRange::full : YuvRange::video);
  reading.causes.push_back(
      {Fault::yuv_range, cat("the frames are in the ", range, " range, not the ", stated, " range"),
       is_full
           ? cat(fixed_text(100 * outside / count, 1), "% of the luma is well outside 16 to 235")
           : "the luma reaches 16 or 235 and does not go beyond",
       cat("use --input-range ", range)});
}

}  // namespace

std::string with_offset_flipped(std::string_view bytes) {
  std::string flipped(bytes);
  for (char& byte : flipped) byte = static_cast<char>(byte ^ INT8_MIN);
  return flipped;
}

void FrameReading::read(const Frames& frames, FunctionRef<void(const Frame&)> visit) const {
  Camera own = frames.camera;
  own.layout = camera.layout;
  own.range = camera.range;
  const std::string_view bytes = frames.bytes_of(0);
  visit(Frame(own, offset ? with_offset_flipped(bytes) : std::string(bytes)));
}

FrameReading examine_frames(std::span<const Frames> frames) {
  FrameReading reading{frames.front().camera};
  FrameReading other = reading;
  other.offset = true;
  if (const auto evidence = prefer(frames, reading, other)) {
    reading.causes.push_back({Fault::offset_128, "128 has been subtracted from the frames' bytes",
                              *evidence, "pass the camera's bytes as they are"});
  }
  if (reading.camera.may_be_planar()) {
    other = reading;
    other.camera.layout = reading.camera.layout == Layout::nchw ? Layout::nhwc : Layout::nchw;
    if (const auto evidence = prefer(frames, reading, other)) {
      reading.causes.push_back({Fault::input_layout,
                                cat("the frames are in the layout ", other.camera.layout),
                                *evidence, cat("use --input-layout ", other.camera.layout)});
    }
  }
  if (is_yuv(reading.camera.format)) check_range(frames, reading);
  return reading;
}

}  // namespace edgewise
