#include <cmath>

#include "data/frames.h"

namespace edgewise {
namespace {

constexpr int64_t narrowest = 32;
constexpr int64_t widest = 8192;

/// The mean difference between bytes that lie so far apart.
double step_at(std::string_view bytes, int64_t distance) {
  constexpr int64_t probes = 8192;
  constexpr int64_t prime = 1'000'003;
  const int64_t span = std::ssize(bytes) - distance;
  int64_t total = 0;
  for (int64_t probe = 0; probe < probes; ++probe) {
    const int64_t at = probe * prime % span;
    total += std::abs(static_cast<uint8_t>(bytes[at]) - static_cast<uint8_t>(bytes[at + distance]));
  }
  return static_cast<double>(total) / probes;
}

/// Whether bytes so far apart are more alike than those a little to either side.
bool is_a_row(std::string_view bytes, int64_t pitch, double ratio) {
  const int64_t aside = 12 * std::clamp<int64_t>(pitch / 240, 1, 16);
  return step_at(bytes, pitch) <
         ratio * std::min(step_at(bytes, pitch - aside), step_at(bytes, pitch + aside));
}

}  // namespace

std::optional<int64_t> other_width_in(const FileBytes& file, const Camera& camera) {
  constexpr int64_t enough = 1 << 21;
  const std::string bytes = file.part(0, enough).read();
  const int64_t longest = std::ssize(bytes) / 16;
  if (camera.pitch() < narrowest || camera.pitch() > longest) return std::nullopt;
  double least = step_at(bytes, camera.pitch()) / 2;
  if (is_a_row(bytes, camera.pitch(), 0.75)) return std::nullopt;
  std::optional<int64_t> best;
  for (int64_t width = narrowest; width <= widest; ++width) {
    const int64_t pitch = width * camera.pixel_bytes();
    if (pitch > longest || file.size() % pitch != 0) continue;
    if (const double step = step_at(bytes, pitch); step < least && is_a_row(bytes, pitch, 0.6)) {
      least = step;
      best = width;
    }
  }
  return best;
}

std::optional<int64_t> usual_height(int64_t width, int64_t file_size, const Camera& camera) {
  constexpr std::array<ImageSize, 20> usual{
      {{320, 240},   {352, 288},   {640, 360},   {640, 480},   {720, 480},
       {720, 576},   {800, 600},   {960, 540},   {1024, 768},  {1280, 720},
       {1280, 800},  {1280, 960},  {1600, 1200}, {1920, 1080}, {1920, 1088},
       {1920, 1200}, {2560, 1440}, {2592, 1944}, {3840, 2160}, {4096, 2160}}};
  std::vector<int64_t> heights;
  for (const ImageSize size : usual) {
    if (size.width == width && file_size % camera.sized(width, size.height).frame_bytes() == 0) {
      heights.push_back(size.height);
    }
  }
  return heights.size() == 1 ? std::optional(heights[0]) : std::nullopt;
}

}  // namespace edgewise
