#pragma once

#include "drivers/driver.h"
#include "drivers/hailo/abi.h"

namespace edgewise::hailo {

struct Stream {
  std::vector<std::string> names;  ///< Its own, and those of the nodes that it stands for.
  abi::Type type = abi::uint8;
  abi::Order order = abi::nhwc;
  Shape shape;  ///< Height, width and features.
  size_t size = 0;
  std::vector<abi::Levels> levels;
};

/// The thresholds of the library's NMS.
struct Thresholds {
  float score = 0;
  float iou = 0;

  bool operator==(const Thresholds& other) const = default;
};

Library open_library();

/// A HEF in HailoRT. The two ways to run one derive from it.
class Hef : public NpuModel {
 public:
  std::unique_ptr<NpuContext> make_context() override;

  /// In several threads at once. There is a buffer for each stream.
  virtual void run(std::span<void* const> given, std::span<void* const> taken,
                   Thresholds wanted) = 0;

  const CompiledSegment segment;
  std::vector<Stream> inputs;
  std::vector<Stream> outputs;

 protected:
  /// Throws an Error unless the library has that major version.
  Hef(const CompiledSegment& segment, int64_t major);

  void check(int status, std::string_view purpose) const;

  const Library library_ = open_library();
  Version version_{};

 private:
  void check_hef(int status) const;
};

}  // namespace edgewise::hailo
