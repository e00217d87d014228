#include "zoo/zoo.h"

#include <algorithm>

#include "base/ceilings.h"
#include "base/checksum.h"
#include "base/nearest.h"
#include "formats/yaml.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

bool is_yaml(const Path& path) {
  const std::string extension = lowercase(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

Path find_root(const Path& folder) {
  constexpr auto remedy = "give --zoo the zoo's `cfg` folder, which holds `networks` and `base`";
  std::error_code error;
  const Path real = fs::canonical(folder, error);
  if (error) throw Error("file-missing"_code, cat("`", folder, "` does not exist"), remedy);
  for (const Path& root : {real, real / "cfg", real / "hailo_model_zoo/cfg"}) {
    if (fs::is_directory(root / "networks", error)) return root;
  }
  if (real.filename() == "networks" && fs::is_directory(real, error)) return real.parent_path();
  throw Error("zoo-invalid"_code, cat("`", folder, "` has no folder `networks`"), remedy);
}

[[noreturn]] void fail(const Path& file, std::string_view cause, std::string remedy) {
  throw Error("zoo-invalid"_code, cat("`", file, "`: ", cause), std::move(remedy));
}

/// Maps merge key by key. Anything else, null too, replaces what was there.
Document merge(const Document& under, const Document& over) {
  if (!under.is<Document::Map>() || !over.is<Document::Map>()) return over;
  Document::Map entries = under.as<Document::Map>();
  std::map<std::string_view, size_t> places;
  for (const auto& entry : under.as<Document::Map>()) places.emplace(entry.first, places.size());
  for (const auto& [key, value] : over.as<Document::Map>()) {
    if (const auto place = places.find(key); place != places.end()) {
      entries[place->second].second = merge(entries[place->second].second, value);
    } else {
      entries.emplace_back(key, value);
    }
  }
  return Document(std::move(entries));
}

std::vector<std::string> bases_of(const Document& config, const Path& file) {
  const Document* base = config.find("base");
  if (base == nullptr || base->is<std::nullptr_t>()) return {};
  std::vector<std::string> paths;
  for (const Document& item :
       base->is<Document::List>() ? base->as<Document::List>() : Document::List(1, *base)) {
    if (!item.is<std::string>()) {
      fail(file, "`base` is not a list of paths", "write it as `base: [base/base.yaml]`");
    }
    paths.push_back(item.as<std::string>());
  }
  return paths;
}

}  // namespace

std::string read_possibly_empty(const Path& file) {
  std::error_code ignored;
  return fs::file_size(file, ignored) == 0 ? "" : read_file(file);
}

std::string fingerprint(std::string_view bytes) { return cat(bytes.size(), ":", crc32(bytes)); }

Zoo::Zoo(const Path& folder) : root_(find_root(folder)) {
  const Path networks = root_ / "networks";
  std::error_code error;
  for (fs::directory_iterator entry(networks, error), end; entry != end; entry.increment(error)) {
    const Path& file = entry->path();
    const std::string name = file.stem().string();
    if (name.starts_with('.') || !is_yaml(file) || !is_file(file)) continue;
    if (!files_.emplace(name, file).second) {
      fail(networks, cat("two files define `", name, "`"), "remove or rename one of them");
    }
  }
  if (error) fail(networks, lowercase(error.message()), "check the folder's permissions");
  names_.reserve(files_.size());
  for (const auto& entry : files_) names_.push_back(entry.first);
}

Path Zoo::file_of(const std::string& name) const {
  if (files_.contains(name)) return files_.at(name);
  if (is_yaml(name)) {
    for (const Path& file : {Path(name), root_ / name, root_ / "networks" / name}) {
      if (is_file(file)) return file;
    }
  }
  throw Error("zoo-unknown-network"_code,
              cat("`", name, "` is neither a network of `", root_, "` nor a YAML file"),
              suggest(is_yaml(name) ? Path(name).stem().string() : name));
}

std::string Zoo::suggest(std::string_view name) const {
  if (names_.empty()) return "check --zoo: its folder `networks` has no YAML files";
  return cat("nearest: ", join(nearest_names(name, names_, 5)), "; `edgewise zoo list` shows all");
}

Document Zoo::resolve(const Path& file) {
  const Document& merged = inherit(file, {});
  if (merged.as<Document::Map>().empty()) fail(file, "it has no settings", "restore or remove it");
  try {
    return resolve_references(merged);
  } catch (const Invalid& cause) {
    fail(file, cause.what(), "correct the reference, or set what it names, in this file or a base");
  }
}

Document Zoo::read(const Path& file) {
  const std::string text = read_possibly_empty(file);
  sources_[file] = fingerprint(text);
  try {
    Document config = from_yaml(text);
    if (config.is<std::nullptr_t>()) return Document(Document::Map{});
    require(config.is<Document::Map>(), "it is not a map of `key: value` lines");
    return config;
  } catch (const Invalid& cause) {
    fail(file, cause.what(), "correct the YAML, indent it with spaces and save it as UTF-8");
  }
}

const Document& Zoo::inherit(const Path& file, std::vector<Path> heirs) {
  if (const auto known = merged_.find(file); known != merged_.end()) return known->second;
  const bool circular = contains(heirs, file);
  heirs.push_back(file);
  if (circular) {
    for (Path& heir : heirs) heir = heir.lexically_proximate(root_);
    fail(file, cat("its bases form a cycle: ", join(heirs, " -> ")), "remove one of these bases");
  }
  if (const int64_t most = ceiling_of(Ceiling::nesting); std::ssize(heirs) > most) {
    fail(heirs[0], cat("its bases go more than ", most, " deep"), how_to_raise(Ceiling::nesting));
  }
  const Document own = read(file);
  Document config(Document::Map{});
  for (const std::string& base : bases_of(own, file)) {
    if (!is_file(root_ / base)) {
      fail(file, cat("its base `", base, "` does not exist"),
           cat("a base's path starts at the zoo's root, `", root_, "`"));
    }
    config = merge(config, inherit(root_ / base, heirs));
  }
  Document::Map entries = merge(config, own).as<Document::Map>();
  std::erase_if(entries, [](const auto& entry) { return entry.first == "base"; });
  return merged_[file] = Document(std::move(entries));
}

}  // namespace edgewise
