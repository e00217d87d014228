#pragma once

#include "targets/limit.h"
#include "tensor/scheme.h"

namespace edgewise {

struct Vendor;

struct Chip {
  std::string_view name;  ///< The value of `--target`.
  /// What the vendor's compiler calls it and its near relatives, the default first. `--target`
  /// takes these too.
  std::vector<std::string_view> archs;
  Scheme scheme;
  std::vector<Limit> limits;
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
