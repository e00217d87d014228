#pragma once

#include "pipeline/bundle_file.h"
#include "toolchains/record.h"

namespace edgewise {

/// How a build's results compare with the float model's, from the worst up.
enum class Grade { failed, damaged, unmeasured, short_of_estimate, good };
constexpr auto names(Grade) {
  return std::array{"failed", "damaged", "unmeasured", "short", "good"};
}

/// One try at building a bundle.
struct Route {
  std::string name;
  Grade grade = Grade::failed;
  std::optional<Fidelity> measured;
  BuildRecord record;
};

struct VendorBuild {
  std::string toolchain;
  std::optional<std::string> version;
  std::optional<Fidelity> estimate;
  std::vector<Route> routes;  ///< As they were tried.
  size_t kept = 0;
  bool overrules_edit =
      false;  ///< The user's change to the bundle did harm, and is not in the build.
  std::vector<Path> built;
  Path log;

  const Route& best() const { return routes[kept]; }
  bool fits() const { return best().grade > Grade::damaged && !overrules_edit; }
};

struct VendorBuildOptions {
  std::optional<std::string> route = {};    ///< The only one to try.
  std::vector<std::string> arguments = {};  ///< For the toolchain's script.
  int threads = available_threads();
};

/// Compiles the bundle and measures the result, by one route after another until one is good, and
/// keeps the best. If none builds, it throws an Error, and keeps the log and any earlier build.
VendorBuild build_with(const Environment& environment, const BundleFile& bundle,
                       const VendorBuildOptions& options, Reporter& reporter);

}  // namespace edgewise
