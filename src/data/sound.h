#pragma once

#include "formats/file_bytes.h"
#include "ir/model.h"

namespace edgewise {

/// States the flags for each input that can take sound. Without --sample-rate, a fixed input that
/// holds a usual rate gives it.
void apply_audio_flags(Description& description, const Audio& flags);

/// A sound file, cut into an input's windows. The first has silence before it where they overlap,
/// and the last has silence after it.
class Sound {
 public:
  /// Its samples go into `spool`, at the input's rate. Throws an Error.
  Sound(const Path& path, const Port& input, Spool& spool);

  int32_t sample_rate() const { return rate_; }
  int64_t windows() const;
  /// In seconds, where the window's new samples begin.
  double time(int64_t window) const { return static_cast<double>(window * hop_) / rate_; }
  /// From -1 to 1, or for an integer input as 16-bit PCM.
  Tensor window(int64_t index) const;

 private:
  Port input_;
  int64_t channels_ = 1;
  int64_t length_ = 0;  ///< Of a window.
  int64_t hop_ = 0;
  int32_t rate_ = 0;
  std::optional<FileBytes> frames_;  ///< Floats, with their channels adjacent.
};

}  // namespace edgewise
