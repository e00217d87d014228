#pragma once

#include "quantize/scheme.h"
#include "targets/limit.h"
#include "targets/toolchain.h"

namespace edgewise {

struct Vendor;

/// How much of our quantization a chip's compiler takes.
enum class Intake {
  equalized,  ///< A float graph that gives the source's results, perhaps with our ranges.
  fitted,     ///< Our ranges and precisions, and our weights as floats that lie on their grid.
  integers    ///< The quantized graph itself.
};

struct Chip {
  std::string_view name;  ///< The value of `--target`.
  /// What the vendor's compiler calls it and its near relatives, the default first. `--target`
  /// takes these too.
  std::vector<std::string_view> archs;
  Scheme scheme;
  std::vector<Limit> limits;
  Intake intake = Intake::equalized;
  const Toolchain* toolchain = nullptr;
  /// Exact rewrites that no limit asks for, once a graph fits.
  Graph (*refine)(Graph) = nullptr;
  const Vendor* vendor = nullptr;  ///< Set by the list of vendors.
};

struct Target {
  const Chip* chip = nullptr;  ///< Null for our own runtime.
  std::string_view arch;

  std::string_view name() const { return chip != nullptr ? chip->name : "cpu"; }
};

/// By its name or a vendor's spelling, in any case. Throws Invalid, listing the names.
Target target_among(std::span<const Chip> chips, std::string_view name);

}  // namespace edgewise
