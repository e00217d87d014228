#pragma once

#include "pipeline/vendor_build.h"

namespace edgewise {

struct ToolchainOptions {
  std::string name;  ///< Of a toolchain, or of a target.
  std::vector<std::string> files;
};

struct ListedToolchain {
  std::string name;
  std::vector<std::string> targets;
  bool installed = false;
  std::optional<std::string> version;
  std::optional<Path> path;  ///< The folder of its programs.

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("targets", self.targets);
    field("installed", self.installed);
    field("version", self.version);
    field("path", self.path);
  }
};

struct ToolchainList {
  std::vector<ListedToolchain> toolchains;
};

std::vector<std::string> toolchain_names();
ToolchainList list_toolchains(const ToolchainOptions& options, Reporter& reporter);
/// Gives that one alone.
ToolchainList install_toolchain(const ToolchainOptions& options, Reporter& reporter);

struct BundleBuildOptions {
  ModelOptions bundle;
  VendorBuildOptions build;
};

VendorBuild build_bundle(const BundleBuildOptions& options, Reporter& reporter);

}  // namespace edgewise
