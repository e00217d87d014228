#include "tensor/native.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/function_ref.h"

namespace edgewise {
namespace {

/// Neighbours along the last axis, in one plane.
struct Run {
  std::byte* data = nullptr;
  int64_t step = 0;
  int64_t count = 0;
  int64_t channel = 0;  ///< Of the first.
  bool crosses_channels = false;
};

void for_each_run_in_row(const NativeTensor& tensor, std::byte* row, int64_t channel, auto visit) {
  const int last = tensor.shape.rank() - 1;
  if (last < 0) return visit(Run{row, 0, 1});
  const int64_t size = tensor.shape[last];
  if (last != tensor.channel_axis) return visit(Run{row, tensor.strides[last], size, channel});
  const int64_t lanes = tensor.lanes > 0 ? tensor.lanes : size;
  for (int64_t first = 0; first < size; first += lanes, row += tensor.plane_stride) {
    visit(Run{row, tensor.strides[last], std::min(lanes, size - first), first, true});
  }
}

void for_each_run(const NativeTensor& tensor, FunctionRef<void(const Run&)> visit, int axis = 0,
                  int64_t offset = 0, int64_t channel = 0) {
  if (axis + 1 >= tensor.shape.rank()) {
    return for_each_run_in_row(tensor, tensor.data + offset, channel, visit);
  }
  for (int64_t index = 0; index < tensor.shape[axis]; ++index) {
    for_each_run(tensor, visit, axis + 1, offset + tensor.offset(axis, index),
                 axis == tensor.channel_axis ? index : channel);
  }
}

template <class Stored>
float number_at(const std::byte* place) {
  Stored stored{};
  std::memcpy(&stored, place, sizeof stored);
  if constexpr (std::is_same_v<Stored, Half>) {
    return half_to_float(stored.bits);
  } else {
    return static_cast<float>(stored);
  }
}

template <class Stored>
Stored nearest_to(float value) {
  if constexpr (std::is_same_v<Stored, Half>) {
    return Half::of(value);
  } else if constexpr (std::is_integral_v<Stored>) {
    constexpr float low = std::max<int64_t>(std::numeric_limits<Stored>::min(), -(1 << 30));
    constexpr float high = std::min<int64_t>(std::numeric_limits<Stored>::max(), 1 << 30);
    return static_cast<Stored>(std::lrint(value > low ? std::min(value, high) : low));
  } else {
    return value;
  }
}

float* read_run(const NativeTensor& tensor, const Run run, float* to) {
  const bool varies =
      run.crosses_channels && (tensor.scales.size() > 1 || tensor.zero_points.size() > 1);
  const float scale = varies ? 1 : tensor.scale(run.channel);
  const float zero = varies ? 0 : tensor.zero_point(run.channel);
  with_stored_type(tensor.element, [&]<class Stored>(Stored) {
    for (int64_t i = 0; i < run.count; ++i) {
      to[i] = (number_at<Stored>(run.data + i * run.step) - zero) * scale;
    }
  });
  for (int64_t i = 0; varies && i < run.count; ++i) {
    to[i] = (to[i] - tensor.zero_point(run.channel + i)) * tensor.scale(run.channel + i);
  }
  return to + run.count;
}

void undo(Applied applied, std::span<float> values) {
  if (applied == Applied::nothing) return;
  // Neighbours are mostly equal, since a chip's scores have few levels and nearly all are 0.
  float probability = NAN;
  float logit = NAN;
  for (float& value : values) {
    if (value != probability) {
      probability = value;
      logit = applied == Applied::sigmoid ? logit_of(value) : std::log(std::max(value, 1e-9F));
    }
    value = logit;
  }
}

}  // namespace

Half Half::of(float value) {
  constexpr float largest = 65504;
  const float size = std::abs(value) < largest ? std::abs(value) : largest;
  const auto bits = std::bit_cast<uint32_t>(size);
  const uint32_t magnitude = size < 0x1p-14F
                                 ? std::lrint(size * 0x1p24F)
                                 : (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  return {static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0))};
}

float logit_of(float probability) {
  const double inside = std::clamp<double>(probability, 1e-12, 1 - 1e-7);
  return static_cast<float>(std::log(inside / (1 - inside)));
}

NativeTensor NativeTensor::dense(Element element, const Shape& shape) {
  NativeTensor tensor{element, shape, dense_strides(shape)};
  for (int axis = 0; axis < shape.rank(); ++axis) tensor.strides[axis] *= element_size(element);
  return tensor;
}

void NativeTensor::check(int64_t bytes) const {
  check_shape(shape);
  require(strides.rank() == shape.rank() && channel_axis < shape.rank(), "it has the strides ",
          strides, " for the shape ", shape);
  int64_t needed = element_size(element);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    require(shape[axis] > 0 && strides[axis] >= element_size(element) && strides[axis] <= bytes,
            "it has a stride of ", strides[axis], " bytes in the shape ", shape);
    needed += offset(axis, shape[axis] - 1);
  }
  require(needed <= bytes, "it needs ", needed, " bytes, and has ", bytes);
  const size_t channels = channel_axis < 0 ? 1 : shape[channel_axis];
  for (const size_t count : {scales.size(), zero_points.size()}) {
    require(count == 1 || count == channels, "it has ", count, " scales or zero points for ",
            counted(channels, "channel"));
  }
  require(std::ranges::all_of(scales, [](float one) { return one >= 0 && std::isfinite(one); }),
          "it has the scales ", scales);
}

NativeTensor NativeTensor::permuted(const Permutation& order) const {
  NativeTensor result = *this;
  result.shape = permute(shape, order);
  result.strides = permute(strides, order);
  if (channel_axis >= 0) result.channel_axis = static_cast<int>(inverse(order)[channel_axis]);
  return result;
}

std::optional<NativeTensor> NativeTensor::with_shape(const Shape& other) const {
  if (other == shape) return *this;
  if (other.product() != shape.product()) return std::nullopt;
  NativeTensor result = *this;
  result.shape = other;
  result.strides = Strides::filled(other.rank(), 0);
  result.channel_axis = -1;
  for (int own = 0, axis = 0; axis < other.rank(); ++axis) {
    if (other[axis] == 1) continue;
    while (own < shape.rank() && shape[own] == 1) ++own;
    if (own == shape.rank() || shape[own] != other[axis]) return std::nullopt;
    if (own == channel_axis) result.channel_axis = axis;
    result.strides[axis] = strides[own++];
  }
  return result;
}

void NativeTensor::read(float* to) const {
  const std::span all(to, shape.product());
  for_each_run(*this, [&](const Run& run) { to = read_run(*this, run, to); });
  undo(applied, all);
}

void NativeTensor::read_row(int64_t offset, float* to) const {
  const std::span all(to, shape.back());
  for_each_run_in_row(*this, data + offset, 0,
                      [&](const Run& run) { to = read_run(*this, run, to); });
  undo(applied, all);
}

void NativeTensor::write(const float* from) const {
  for_each_run(*this, [&](const Run& run) {
    with_stored_type(element, [&]<class Stored>(Stored stored) {
      for (int64_t i = 0; i < run.count; ++i) {
        const int64_t channel = run.channel + (run.crosses_channels ? i : 0);
        stored = nearest_to<Stored>(*from++ / scale(channel) + zero_point(channel));
        std::memcpy(run.data + i * run.step, &stored, sizeof stored);
      }
    });
  });
}

void NativeTensor::write_stored(const std::byte* from) const {
  // The axes that lie densely are copied as one.
  int64_t piece = element_size(element);
  int rank = shape.rank();
  while (rank > 0 && (shape[rank - 1] == 1 || strides[rank - 1] == piece) &&
         (rank - 1 != channel_axis || lanes == 0)) {
    piece *= shape[--rank];
  }
  const NativeTensor outer{element,
                           shape.part(0, rank),
                           strides.part(0, rank),
                           channel_axis,
                           lanes,
                           plane_stride,
                           {},
                           {},
                           applied,
                           data};
  for_each_run(outer, [&](const Run& run) {
    for (int64_t i = 0; i < run.count; ++i, from += piece) {
      std::memcpy(run.data + i * run.step, from, piece);
    }
  });
}

}  // namespace edgewise
