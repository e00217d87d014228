#include "data/sound.h"

#include <sndfile.h>
#include <soxr.h>

#include <numeric>

#include "base/ceilings.h"
#include "data/arrays.h"
#include "ir/emulator.h"

namespace edgewise {
namespace {

/// The channels and the length of a window, if the input can be one.
std::optional<std::array<int64_t, 2>> window_of(const Port& port) {
  constexpr int64_t least_length = 32;
  constexpr int64_t most_channels = 8;
  const Shape sizes = with_rank(squeezed(port.item_shape()), 2);
  const int64_t channels = std::min(sizes[0], sizes[1]);
  if (port.is_supplied() || sizes.rank() > 2 || channels < 1 || channels > most_channels ||
      sizes.product() < channels * least_length) {
    return std::nullopt;
  }
  return {{channels, sizes.product() / channels}};
}

std::vector<float> mixed(std::span<const float> frames, int channels) {
  std::vector<float> mono(frames.size() / channels);
  for (size_t i = 0; i < mono.size(); ++i) {
    const auto frame = frames.subspan(i * channels, channels);
    mono[i] = std::accumulate(frame.begin(), frame.end(), 0.0F) / static_cast<float>(channels);
  }
  return mono;
}

std::vector<float> resampled(std::span<const float> frames, int64_t channels, int from, int to) {
  const int64_t count = std::ssize(frames) / channels;
  const int64_t room = ceil_div(count * to, from);
  require_within(Ceiling::expansion, 4 * room * channels, "the sound has ", room, " samples");
  std::vector<float> result(room * channels);
  size_t done = 0;
  const soxr_error_t failure = soxr_oneshot(from, to, channels, frames.data(), count, nullptr,
                                            result.data(), room, &done, nullptr, nullptr, nullptr);
  if (failure != nullptr) reject(failure);
  result.resize(done * channels);
  return result;
}

}  // namespace

void apply_audio_flags(Description& description, const Audio& flags) {
  Audio stated = flags;
  for (const FixedInput& fixed : description.fixed_inputs) {
    constexpr std::array usual_rates{8000.0, 16000.0, 22050.0, 24000.0, 32000.0, 44100.0, 48000.0};
    const auto has_rate = [](const Port& port) { return port.audio && port.audio->sample_rate; };
    if (!stated.sample_rate && fixed.values.size() == 1 && contains(usual_rates, fixed.values[0]) &&
        std::ranges::none_of(description.inputs, has_rate)) {
      stated.sample_rate = static_cast<int32_t>(fixed.values[0]);
    }
  }
  if (!stated.sample_rate && !stated.hop) return;
  bool is_applied = false;
  for (Port& port : description.inputs) {
    const auto window = window_of(port);
    if (!window || stated.hop > (*window)[1]) continue;
    const Audio before = port.audio.value_or(Audio());
    port.audio = {stated.sample_rate ? stated.sample_rate : before.sample_rate,
                  stated.hop ? stated.hop : before.hop};
    is_applied = true;
  }
  if (is_applied || !(flags.sample_rate || flags.hop)) return;
  throw Error("recipe-invalid"_code,
              "--sample-rate or --hop is given, but no input is a window of sound that is as long "
              "as the hop",
              "leave them out, or give a shorter --hop");
}

Sound::Sound(const Path& path, const Port& input, Spool& spool) try : input_(input) {
  const auto window = window_of(input);
  if (!window) {
    throw Error("input-mismatch"_code,
                cat("the input `", input.name, "` has the shape ", input.shape,
                    ", so it cannot take the sound `", path, "`"),
                "compute the features that it was trained on, and give them as a .npy array");
  }
  require_existing(path);
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(path.c_str(), SFM_READ, &info),
                                                         sf_close);
  if (!file) reject(lowercase(sf_strerror(nullptr)));
  const Audio audio = input.audio.value_or(Audio());
  channels_ = (*window)[0];
  length_ = (*window)[1];
  hop_ = audio.hop.value_or(length_);
  rate_ = audio.sample_rate.value_or(info.samplerate);
  if (channels_ > 1 && channels_ != info.channels) {
    throw Error("input-mismatch"_code,
                cat("`", path, "` has ", counted(info.channels, "channel"), ", and the input `",
                    input.name, "` takes ", channels_),
                "give a recording with that many");
  }
  const int64_t bytes = 4 * std::min<int64_t>(info.frames, int64_t{1} << 48) * info.channels;
  require_within(Ceiling::expansion, bytes, "`", path, "` unpacks to ", bytes, " bytes");
  std::vector<float> frames(info.frames * info.channels);
  frames.resize(sf_readf_float(file.get(), frames.data(), info.frames) * info.channels);
  require(!frames.empty(), "it has no samples");
  if (channels_ != info.channels) frames = mixed(frames, info.channels);
  if (rate_ != info.samplerate) frames = resampled(frames, channels_, info.samplerate, rate_);
  const int64_t start = spool.bytes().size();
  spool.append({reinterpret_cast<const char*>(frames.data()), 4 * frames.size()});
  frames_ = spool.bytes().part(start);
} catch (const Invalid& cause) {
  throw Error("file-damaged"_code, cat("cannot read the sound `", path, "`: ", cause.what()),
              "save it again as a WAV file");
}

int64_t Sound::windows() const { return ceil_div(frames_->size() / 4 / channels_, hop_); }

Tensor Sound::window(int64_t index) const {
  const int64_t first = (index + 1) * hop_ - length_;
  const int64_t silent = std::max<int64_t>(-first, 0);
  const int64_t frame = 4 * channels_;
  Tensor values(Type::float32({length_, channels_}));
  frames_->part((first + silent) * frame, (length_ - silent) * frame)
      .copy_to(values.mutable_view().as<char>() + silent * frame);
  if (input_.dtype.find("float") == std::string::npos) {
    for (float& value : values.mutable_values<float>()) {
      value = std::round(input_.levels ? value / input_.levels->scale() +
                                             static_cast<float>(input_.levels->zero_point)
                                       : value * 32768);
    }
  }
  return squeezed(input_.item_shape())[0] == channels_ ? transposed(values, {1, 0}) : values;
}

}  // namespace edgewise
