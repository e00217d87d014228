#include "decode/chip_heads.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace edgewise {
namespace {

/// A number that is ordered as the stored one is.
template <class Stored>
auto key_of(Stored stored) {
  if constexpr (std::is_same_v<Stored, Half>) {
    return static_cast<int16_t>(stored.bits ^ (stored.bits >> 15) * 0x7fff);
  } else {
    return stored;
  }
}

/// A key that every number above `floor` exceeds. Null if there is none.
template <class Stored, class Key = decltype(key_of(Stored{}))>
std::optional<Key> key_below(float floor) {
  if (!std::isfinite(floor)) return std::nullopt;
  if constexpr (std::is_same_v<Stored, Half>) {
    return static_cast<Key>(key_of(Half::of(floor)) - 2);
  } else if constexpr (std::is_integral_v<Stored>) {
    constexpr float low = std::max<int64_t>(std::numeric_limits<Stored>::min(), -(1 << 30));
    constexpr float high = std::min<int64_t>(std::numeric_limits<Stored>::max(), 1 << 30);
    if (floor < low) return std::nullopt;
    return static_cast<Key>(std::min(std::floor(floor), high));
  } else {
    return floor;
  }
}

/// `floors` has one for each number of the row, and `per_cell` of those make a cell.
template <class Stored, class Key>
void mark_row(const std::byte* row, std::span<const Key> floors, int64_t per_cell, uint8_t* cells) {
  const auto exceeds = [&](int64_t at) {
    Stored stored{};
    std::memcpy(&stored, row + at * sizeof stored, sizeof stored);
    return key_of(stored) > floors[at];
  };
  constexpr int64_t block = 256;
  for (int64_t begin = 0; begin < std::ssize(floors); begin += block) {
    const int64_t end = std::min(begin + block, std::ssize(floors));
    uint8_t any = 0;
    for (int64_t at = begin; at < end; ++at) any |= static_cast<uint8_t>(exceeds(at));
    for (int64_t at = begin; any != 0 && at < end; ++at) {
      if (exceeds(at)) cells[at / per_cell] = 1;
    }
  }
}

/// False if it cannot tell. `map` has its channels last.
template <class Stored>
bool mark_map(const NativeTensor& map, int64_t first, int64_t end, float floor,
              std::vector<std::byte>& memory, uint8_t* cells) {
  using Key = decltype(key_of(Stored{}));
  constexpr int64_t size = sizeof(Stored);
  const auto [items, height, width, channels] = map.shape.as<4>();
  const int64_t column = map.strides[2];
  if (width == 1 || column % size != 0 || map.strides[3] % size != 0) return false;
  // The channels that lie between two columns are searched together.
  int64_t lanes = map.lanes > 0 ? map.lanes : channels;
  if ((lanes - 1) * map.strides[3] >= column) lanes = 1;
  for (int64_t last = 0; first < end; first = last + 1) {
    last = std::min(end, (first / lanes + 1) * lanes) - 1;
    const int64_t count = ((width - 1) * column + (last - first) * map.strides[3]) / size + 1;
    memory.resize(std::max<size_t>(memory.size(), count * size));
    const std::span floors(reinterpret_cast<Key*>(memory.data()), count);
    std::ranges::fill(floors, std::numeric_limits<Key>::max());
    for (int64_t c = first; c <= last; ++c) {
      const std::optional<Key> key = key_below<Stored>(floor / map.scale(c) + map.zero_point(c));
      if (!key || map.scale(c) < 0) return false;
      for (int64_t at = (c - first) * map.strides[3] / size; at < count; at += column / size) {
        floors[at] = *key;
      }
    }
    for (int64_t y = 0; y < height; ++y) {
      mark_row<Stored, Key>(map.data + y * map.strides[1] + map.offset(3, first), floors,
                            column / size, cells + y * width);
    }
  }
  return true;
}

}  // namespace

void ChipHeads::set(size_t index, const NativeTensor& head) {
  heads_.resize(std::max(heads_.size(), index + 1));
  heads_[index] = head.shape.rank() == 4 ? head.permuted(nchw_to_nhwc()) : head;
  if (index < values_.size()) return;
  values_.emplace_back(Type::float32(heads_[index].shape));
  views_ = views_of(values_);
}

Shape ChipHeads::shape(size_t head) const {
  const Shape& stored = heads_[head].shape;
  return stored.rank() == 4 ? as_nchw(stored, Layout::nhwc) : stored;
}

void ChipHeads::read(size_t head) { heads_[head].read(values_[head].mutable_view().as<float>()); }

void ChipHeads::read_cell(size_t head, int64_t cell) {
  const NativeTensor& map = heads_[head];
  map.read_row(cell / map.shape[2] * map.strides[1] + cell % map.shape[2] * map.strides[2],
               values_[head].mutable_view().as<float>() + cell * map.shape[3]);
}

bool ChipHeads::has_cells(size_t head) const {
  const NativeTensor& map = heads_[head];
  return map.shape.rank() == 4 && map.shape[0] == 1 && map.applied != Applied::softmax &&
         (map.channel_axis < 0 || map.channel_axis == 3);
}

void ChipHeads::mark_above(size_t head, int64_t first, int64_t count, float floor,
                           std::span<uint8_t> cells) {
  const NativeTensor& map = heads_[head];
  if (map.applied == Applied::sigmoid) floor = 1 / (1 + std::exp(-floor));
  const bool is_marked = with_stored_type(map.element, [&]<class Stored>(Stored) {
    return mark_map<Stored>(map, first, first + count, floor, floors_, cells.data());
  });
  if (!is_marked) std::ranges::fill(cells, 1);
}

}  // namespace edgewise
