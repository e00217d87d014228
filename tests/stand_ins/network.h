#pragma once

#include <array>
#include <cmath>
#include <edgewise/edgewise.hpp>
#include <functional>
#include <mutex>

// What the stand-ins share: a "compiled" file, which names a .ewm that computes the real results.

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace stand_in {

/// The environment's STAND_IN_<name>.
std::string setting(const char* name, const char* fallback = "");
/// Whether STAND_IN_HANG runs have been made.
bool hangs();
/// Appends a line to the file STAND_IN_LOG.
void log(const std::string& line);

using Values = std::vector<float>;

struct Port {
  std::string name;
  std::string node;
  std::vector<int64_t> shape;  ///< In the segment's file.
  bool is_turned = false;      ///< The chip has the channels last, and the file first.
  float low = 0;
  float high = 0;
  std::string activation;
  // Of an image.
  std::string format;
  bool is_full_range = false;
  bool is_bgr = false;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{};

  bool is_image() const { return format != "-"; }
  int64_t elements() const;
  /// The batch, the channels, the height and the width, taking axis 1 for the channels.
  std::array<int64_t, 4> sizes() const;
  /// From the three bytes that `component(c, y, x)` finds in the chip's format.
  Values from_pixels(const std::function<int(int64_t, int64_t, int64_t)>& component) const;
  /// Calls `visit(index, n, c, y, x)` in the file's order.
  void for_each(
      const std::function<void(int64_t, int64_t, int64_t, int64_t, int64_t)>& visit) const;
};

template <class Integer>
Integer quantized(float value, float scale, float zero) {
  return static_cast<Integer>(std::clamp<double>(std::nearbyint(value / scale + zero),
                                                 std::numeric_limits<Integer>::min(),
                                                 std::numeric_limits<Integer>::max()));
}

class Network {
 public:
  /// Null unless the text is such a file.
  static std::shared_ptr<Network> read(const std::string& text);
  static std::shared_ptr<Network> open(const std::string& path);

  std::vector<Values> run(const std::vector<Values>& given);

  std::string arch;
  int version = 0;      ///< Of its format.
  std::string decoder;  ///< For a chip with an NMS.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

 private:
  std::unique_ptr<ew::Context> context_;
  bool is_faulty_ = false;
  std::mutex mutex_;
};

}  // namespace stand_in
