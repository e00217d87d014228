#pragma once

#include <string_view>
#include <vector>

namespace edgewise {

/// The route on which a vendor's compiler is given our weights and ranges.
inline constexpr std::string_view our_route = "edgewise";

/// A vendor's compiler, which is a Python package, and the script that drives it.
struct Toolchain {
  std::string_view name;
  std::string_view package;  ///< Whose version is the toolchain's.
  /// What shows that it is there: a program on the PATH, or else a module of Python's.
  std::string_view program = {};
  std::string_view module = {};
  std::vector<std::string_view> pythons;  ///< The versions that it runs on, the preferred first.
  std::vector<std::string_view> requirements = {};  ///< For pip, at the versions that are tested.
  std::string_view source = {};                     ///< If pip cannot fetch it: where users get it.
  std::string_view script;                          ///< A bundle's `compile.py`.
  /// The vendor's own calibrations, in the order in which they are tried after `our_route`.
  std::vector<std::string_view> own_routes = {};
  bool has_simulator = true;
};

}  // namespace edgewise
