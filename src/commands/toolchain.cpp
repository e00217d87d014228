#include "commands/toolchain.h"

#include "toolchains/install.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

std::vector<const Toolchain*> all_toolchains() {
  std::vector<const Toolchain*> all;
  for (const Chip& chip : all_chips()) {
    if (!contains(all, chip.toolchain)) all.push_back(chip.toolchain);
  }
  return all;
}

const Toolchain& toolchain_named(const std::string& name) try {
  for (const Toolchain* toolchain : all_toolchains()) {
    if (toolchain->name == lowercase(name) || toolchain->package == lowercase(name)) {
      return *toolchain;
    }
  }
  const Chip* chip = target_named(name).chip;
  require(chip != nullptr, "it needs none");
  return *chip->toolchain;
} catch (const Invalid&) {
  throw Error(
      "usage"_code, cat("`", name, "` is neither a toolchain nor an NPU"),
      cat("give one of ", join(toolchain_names()), ", or a target that `edgewise targets` lists"));
}

ListedToolchain listed(const Toolchain& toolchain, const std::optional<Environment>& environment) {
  ListedToolchain entry{cat(toolchain.name), {}, environment.has_value(), {}, {}};
  for (const Chip& chip : all_chips()) {
    if (chip.toolchain == &toolchain) entry.targets.emplace_back(chip.name);
  }
  if (environment) {
    std::tie(entry.version, entry.path) = std::tie(environment->version, environment->programs);
  }
  return entry;
}

}  // namespace

std::vector<std::string> toolchain_names() {
  return mapped(all_toolchains(), [](const Toolchain* toolchain) { return cat(toolchain->name); });
}

ToolchainList list_toolchains(const ToolchainOptions& /*options*/, Reporter& /*reporter*/) {
  return {mapped(all_toolchains(),
                 [](const Toolchain* one) { return listed(*one, find_environment(*one)); })};
}

ToolchainList install_toolchain(const ToolchainOptions& options, Reporter& reporter) {
  const Toolchain& toolchain = toolchain_named(options.name);
  const std::vector<Path> files(options.files.begin(), options.files.end());
  return {{listed(toolchain, install(toolchain, files, reporter))}};
}

VendorBuild build_bundle(const BundleBuildOptions& options, Reporter& reporter) {
  ModelOptions own = options.bundle;
  require_existing(own.file);
  if (!bundle_at(own.file) && bundle_at(own.file / "bundle")) own.file /= "bundle";
  if (!bundle_at(own.file)) {
    throw Error("wrong-file-kind"_code, cat("`", own.file, "` is not a bundle"),
                "give the folder with a manifest.json, which `convert --target` or `export "
                "--target` writes");
  }
  const BundleFile bundle(own, reporter);
  const Toolchain& toolchain = *bundle.chip().toolchain;
  const std::optional<Environment> environment = find_environment(toolchain);
  if (!environment) {
    throw Error("toolchain-missing"_code,
                cat("`", own.file, "` is for ", bundle.chip().name, ", whose toolchain ",
                    toolchain.name, " is not installed"),
                cat("run ", how_to_install(toolchain)));
  }
  return build_with(*environment, bundle, options.build, reporter);
}

}  // namespace edgewise
