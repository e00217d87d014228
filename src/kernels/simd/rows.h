#pragma once

#include "kernels/simd/vectors.h"

// Kernels that carry rows of bytes to where, and into the form in which, another kernel wants them.

namespace edgewise::kernels::simd {

/// Calls `body(from, to, count)` for each `Lanes` bytes. Each becomes `Growth` bytes.
template <int64_t Lanes, int64_t Growth, class Body>
[[gnu::always_inline]] inline void for_each_piece(Rows rows, Body body) {
  if (rows.from_pitch == rows.length && rows.to_pitch == rows.length * Growth) {
    rows.length *= rows.count;
    rows.count = 1;
  }
  for (; rows.count > 0; --rows.count, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
    for_each_vector<Lanes>(rows.length, [&](int64_t index, int64_t count) {
      body(rows.from + index, rows.to + index * Growth, count);
    });
  }
}

template <class Isa>
[[gnu::flatten]] void copy(const Rows& rows) {
  for_each_piece<4 * Isa::lanes, 1>(rows, [](const std::byte* from, std::byte* to, int64_t count) {
    if (count == 4 * Isa::lanes) return store(load<typename Isa::Bytes>(from), to);
    copy_few<2 * Isa::lanes>(from, to, count);
  });
}

template <class Isa>
[[gnu::flatten]] void widen(const Rows& rows) {
  for_each_piece<2 * Isa::lanes, 2>(rows, [](const std::byte* from, std::byte* to, int64_t count) {
    if (count == 2 * Isa::lanes) return store(Isa::to_shorts(from), to);
    const auto part = Isa::load_first(from, count);
    store_up_to<Isa>(Isa::to_shorts(&part), to, 2 * count);
  });
}

template <class Isa>
[[gnu::flatten]] void centre(const Rows& levels, int64_t element_bytes) {
  using Shorts = typename Isa::Shorts;
  Rows rows = levels;
  rows.length *= 2;
  if (element_bytes == 2) {
    return for_each_piece<sizeof(Shorts), 1>(
        rows, [](const std::byte* from, std::byte* to, int64_t count) {
          store_up_to<Isa>(load_up_to<Isa, Shorts>(from, count) ^ INT16_MIN, to, count);
        });
  }
  for_each_piece<2 * Isa::lanes, 2>(rows, [](const std::byte* from, std::byte* to, int64_t count) {
    if (count == 2 * Isa::lanes) return store(Isa::widen_halves(from) ^ -INT16_MIN, to);
    const auto part = Isa::load_first(from, count);
    store_up_to<Isa>(Isa::widen_halves(&part) ^ -INT16_MIN, to, 2 * count);
  });
}

/// A plain loop, which the compiler gives the set's own vectors.
template <class Isa>
[[gnu::flatten]] void split(const Rows& levels, int64_t low_plane) {
  Rows rows = levels;
  if (rows.from_pitch == 2 * rows.length && rows.to_pitch == rows.length) {
    rows.length *= rows.count;
    rows.count = 1;
  }
  for (; rows.count > 0; --rows.count, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
    for (int64_t i = 0; i < rows.length; ++i) {
      rows.to[i] = rows.from[2 * i + 1];
      rows.to[low_plane + i] = rows.from[2 * i];
    }
  }
}

template <class Isa>
[[gnu::flatten]] void pick(const Picks& given, const Rows& bytes) {
  using Piece = uint8_t __attribute__((vector_size(Picks::size)));
  const auto picked = [](const std::byte* window, const uint8_t* mask) {
    if constexpr (requires { Isa::pick(window, mask); }) {
      return Piece(Isa::pick(window, mask));
    } else {
      Piece own{};
      for (int i = 0; i < Picks::size; ++i) {
        own[i] = mask[i] < Picks::size ? uint8_t(window[mask[i]]) : 0;
      }
      return own;
    }
  };
  const Picks picks = given;
  constexpr int many = 5;
  with_constant<many>(picks.pieces, [&](auto few) {
    const int64_t pieces = few < many ? few : picks.pieces;
    for (Rows rows = bytes; rows.count > 0;
         --rows.count, rows.from += rows.from_pitch, rows.to += rows.to_pitch) {
      const int64_t* windows = picks.windows;
      const uint8_t* masks = picks.masks;
      for (int64_t at = 0; at < rows.length; at += Picks::size) {
        Piece all{};
        for (int64_t i = 0; i < pieces; ++i, masks += Picks::size) {
          all |= picked(rows.from + *windows++, masks);
        }
        store(all, rows.to + (at + Picks::size < rows.length ? at : rows.length - Picks::size));
      }
    }
  });
}

template <class Isa>
[[gnu::flatten]] void lookup(const uint8_t* entries, const Rows& rows) {
  if (rows.length == 1) {
    const Rows own = rows;
    for (int64_t i = 0; i < own.count; ++i) {
      own.to[i * own.to_pitch] =
          std::byte{entries[static_cast<uint8_t>(own.from[i * own.from_pitch])]};
    }
    return;
  }
  const typename Isa::Table table(entries);
  for_each_piece<4 * Isa::lanes, 1>(rows, [&](const std::byte* from, std::byte* to, int64_t count) {
    store_up_to<Isa>(table.lookup(load_up_to<Isa>(from, count)), to, count);
  });
}

}  // namespace edgewise::kernels::simd
