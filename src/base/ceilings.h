#pragma once

#include "base/diagnostic.h"

namespace edgewise {

/// What a file from anywhere may ask for. docs/limits.md explains each.
enum class Ceiling {
  file_size,
  tensor_size,
  nodes,
  nesting,
  folding,
  pixels,
  config_size,
  expansion
};
constexpr auto names(Ceiling) {
  return std::array{"file-size", "tensor-size", "nodes",       "nesting",
                    "folding",   "pixels",      "config-size", "expansion"};
}

class Ceilings {
 public:
  int64_t operator[](Ceiling ceiling) const { return values_[static_cast<size_t>(ceiling)]; }
  /// From `NAME=VALUE`, where the value may end in K, M or G. Throws Invalid.
  void set(std::string_view assignment);

 private:
  static constexpr int64_t kibi = 1024;
  static constexpr int64_t gibi = kibi * kibi * kibi;
  std::array<int64_t, names(Ceiling{}).size()> values_{16 * gibi, 4 * gibi,    1'000'000, 64,
                                                       gibi / 4,  500'000'000, 100'000,   4 * gibi};
};

/// That of this thread's supervisor, or the default.
int64_t ceiling_of(Ceiling ceiling);

/// The remedy, for one who trusts the file.
std::string how_to_raise(Ceiling ceiling);

/// Throws an Error if `amount` is too much. `what` says of what, as in "the model has".
template <class... Parts>
void require_within(Ceiling ceiling, int64_t amount, const Parts&... what) {
  if (amount <= ceiling_of(ceiling)) return;
  throw Error("limit-exceeded"_code,
              cat(what..., ", and the limit `", ceiling, "` is ", ceiling_of(ceiling)),
              how_to_raise(ceiling));
}

}  // namespace edgewise
