#pragma once

#include "targets/limit.h"
#include "tensor/scheme.h"

namespace edgewise {

class Bundle;

enum class Vendor { hailo, rdk, ethos, rockchip };
constexpr auto names(Vendor) { return std::array{"hailo", "rdk", "ethos-u", "rockchip"}; }

struct Chip {
  std::string_view name;  ///< The value of `--target`.
  Vendor vendor = Vendor::hailo;
  /// What the vendor's compiler calls it and its near relatives, the default first. `--target`
  /// takes these too.
  std::vector<std::string_view> archs;
  Scheme scheme;
  std::vector<Limit> limits;
  /// Writes the NPU segments' files and all else that the vendor's compiler needs.
  void (*pack)(Bundle& bundle, Reporter& reporter) = nullptr;
  /// Changes the model before it is split into a bundle's segments, where the files need that.
  void (*prepare)(Graph& graph) = nullptr;
  /// Given a whole file, its compiler puts the copies beside a node on the CPU there too.
  bool copies_follow_the_cpu = false;

  /// Whether the vendor's compiler takes our quantization, instead of making its own.
  bool takes_our_scales() const { return scheme.coverage == Coverage::everything; }
};

struct Target {
  const Chip* chip = nullptr;  ///< Null for our own runtime.
  std::string_view arch;

  std::string_view name() const { return chip != nullptr ? chip->name : "cpu"; }
};

std::span<const Chip> all_chips();

/// By its name or a vendor's spelling, in any case. Throws Invalid, listing the names.
Target target_named(std::string_view name);

}  // namespace edgewise
