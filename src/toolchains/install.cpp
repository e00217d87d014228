#include "toolchains/install.h"

#include <cstdlib>

#include "host/child.h"

namespace edgewise {
namespace {

using Words = std::vector<std::string>;

/// A new environment beside the toolchain's folder, which is a link, as an environment cannot move.
class Installation {
 public:
  explicit Installation(const Toolchain& toolchain)
      : toolchain_(toolchain), link_(own_folder(toolchain)), log_(link_.string() + ".log") {
    std::error_code failure;
    create_directories(link_.parent_path(), failure);
    std::string pattern = link_.string() + ".XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) {
      throw Error("cannot-write"_code, cat("cannot write to `", link_.parent_path(), "`"),
                  "set EDGEWISE_TOOLCHAINS to a folder with some gigabytes of room");
    }
    unwanted_ = pattern;
    folder_ = unwanted_ / "environment";
    remove(log_, failure);
  }
  Installation(const Installation&) = delete;
  Installation& operator=(const Installation&) = delete;
  ~Installation() {
    std::error_code ignored;
    remove_all(unwanted_, ignored);
  }

  void make_environment(std::span<const std::string_view> pythons) const {
    for (const std::string_view version : pythons) {
      const std::string python = cat("python", version);
      // pyenv hides the versions that are not selected.
      if (made_by({python, "-m", "venv", folder_}, {cat("PYENV_VERSION=", version)})) return;
    }
    const std::string wanted = cat(pythons[0]);
    if (made_by({"uv", "venv", "--seed", "--python", wanted, folder_})) return;
    for (const char* conda : {"micromamba", "mamba", "conda"}) {
      if (made_by({conda, "create", "--yes", "--prefix", folder_, "--override-channels",
                   "--channel", "conda-forge", "python=" + wanted, "pip"})) {
        return;
      }
    }
    throw Error("toolchain-install"_code,
                cat(toolchain_.name, " needs Python ", join(pythons, " or "),
                    " with its venv module, and none was found"),
                "install that, or else uv or micromamba, which then fetch it");
  }

  void add_packages(const Words& packages) const {
    Words words{folder_ / "bin" / "python", "-m", "pip", "install", "--no-input", "--no-compile"};
    append(words, packages);
    // The system's temporary folder is often too small for them.
    if (succeeds(words, {cat("TMPDIR=", unwanted_)})) return;
    throw Error(
        "toolchain-install"_code,
        cat("pip could not install ", toolchain_.name, ": ", join(last_lines(log_, 2), " ")),
        cat("`", log_, "` has all that it printed; check the network and the disk's room"));
  }

  bool has_the_toolchain() const { return environment_in(toolchain_, folder_).has_value(); }

  void adopt() {
    std::error_code failure;
    const Path earlier = link_.parent_path() / read_symlink(link_, failure).parent_path();
    const bool is_ours = !failure && earlier.filename().stem() == link_.filename();
    const Path link = unwanted_ / "link";
    create_symlink(unwanted_.filename() / folder_.filename(), link, failure);
    if (!failure) rename(link, link_, failure);
    if (failure) {
      throw Error("cannot-write"_code, cat("cannot replace `", link_, "`: ", failure.message()),
                  "move it away");
    }
    unwanted_ = is_ours ? earlier : Path();
  }

 private:
  bool succeeds(const Words& words, const Words& variables) const try {
    return Child(words, unwanted_, log_, variables).wait().empty();
  } catch (const Invalid&) {
    return false;
  }

  bool made_by(const Words& words, const Words& variables = {}) const {
    std::error_code ignored;
    remove_all(folder_, ignored);
    return succeeds(words, variables);
  }

  const Toolchain& toolchain_;
  Path link_;
  Path log_;
  Path unwanted_;  ///< The new one until it is adopted, and then the old.
  Path folder_;
};

/// A wheel that is built for one version of Python says so in its name.
std::vector<std::string_view> pythons_for(const Toolchain& toolchain, std::span<const Path> files) {
  for (const std::string_view version : toolchain.pythons) {
    const std::string tag = cat("-cp", join(split(version, '.'), ""), "-");
    for (const Path& file : files) {
      if (file.filename().string().find(tag) != std::string::npos) return {version};
    }
  }
  return toolchain.pythons;
}

}  // namespace

Environment install(const Toolchain& toolchain, std::span<const Path> files, Reporter& reporter) {
  if (files.empty() && !toolchain.source.empty()) {
    throw Error("usage"_code, cat(toolchain.name, " cannot be downloaded by a program"),
                cat("give --from ", toolchain.source));
  }
  Words packages;
  for (const Path& file : files) {
    require_existing(file);
    packages.push_back(absolute(file));
  }
  for (const std::string_view requirement : toolchain.requirements) {
    if (files.empty() || !requirement.starts_with(toolchain.package)) {
      packages.emplace_back(requirement);
    }
  }
  Installation installation(toolchain);
  reporter.step(cat("making a Python environment for ", toolchain.name));
  installation.make_environment(pythons_for(toolchain, files));
  reporter.step(cat("installing ", join(packages), " with pip, which can take minutes"));
  installation.add_packages(packages);
  if (!installation.has_the_toolchain()) {
    throw Error("toolchain-install"_code,
                cat("`", join(files, "`, `"), "` does not hold ", toolchain.name),
                cat("give the wheel of ", toolchain.package));
  }
  installation.adopt();
  return environment_in(toolchain, own_folder(toolchain)).value();
}

}  // namespace edgewise
