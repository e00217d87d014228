#include "data/label_pairing.h"

#include <charconv>
#include <map>
#include <set>
#include <unordered_map>

#include "data/file_types.h"
#include "data/yolo_dataset.h"

namespace edgewise {
namespace {

/// Its last `depth` names, or nothing if it has fewer.
std::string_view path_tail(std::string_view path, size_t depth) {
  size_t start = path.size() + 1;
  for (; depth > 0; --depth) {
    if (start < 2) return {};
    start = path.rfind('/', start - 2) + 1;
  }
  return path.substr(start);
}

std::optional<Split> split_near_end(std::string_view path) {
  const std::vector<std::string_view> names = split(path, '/');
  for (size_t up = 2; up <= std::min<size_t>(names.size(), 3); ++up) {
    if (const auto found = split_named(names[names.size() - up])) return found;
  }
  return std::nullopt;
}

std::vector<std::string> loosened(std::span<const std::string> paths) {
  std::vector<std::string> loose;
  for (const std::string& path : paths) {
    loose.push_back(lowercase(path.substr(0, path.rfind('/') + 1)) + loose_file_name(path));
  }
  return loose;
}

class Pairing {
 public:
  Pairing(const ImageSet& images, std::span<const std::string> names)
      : labels(images.paths.size()), images_(images), names_(names), is_used_(names.size()) {}

  std::vector<std::optional<size_t>> labels;

  bool is_open() const { return paired_ < std::min(labels.size(), names_.size()); }

  void by_own_path() {
    pair_equals([&](size_t image) { return images_.own(image); },
                [&](size_t label) -> std::string_view { return names_[label]; }, names_);
  }

  /// Longest first.
  void by_tails(std::span<const std::string> paths, std::span<const std::string> names) {
    size_t depth = 0;
    for (const std::string& path : paths) {
      depth = std::max<size_t>(depth, std::count(path.begin(), path.end(), '/'));
    }
    for (; depth > 0 && is_open(); --depth) {
      const auto label_key = [&](size_t label) {
        const std::string_view tail = path_tail(names[label], depth);
        // Once the images' place among the labels is known, other places hold other images.
        const std::string root = root_before(tail, names[label]);
        return root.empty() || roots_.empty() || roots_.contains(root) ? tail : "";
      };
      pair_equals([&](size_t image) { return path_tail(paths[image], depth); }, label_key, names);
    }
  }

 private:
  using Key = FunctionRef<std::string_view(size_t)>;

  static std::string root_before(std::string_view tail, std::string_view name) {
    return lowercase(name.substr(0, name.size() - tail.size()));
  }

  void pair_equals(Key image_key, Key label_key, std::span<const std::string> names) {
    using BySplit = std::map<std::optional<Split>, std::vector<size_t>>;
    std::unordered_map<std::string_view, BySplit> by_key;
    for (size_t label = 0; label < names.size(); ++label) {
      const std::string_view key = is_used_[label] ? "" : label_key(label);
      if (!key.empty()) by_key[key][split_near_end(names[label])].push_back(label);
    }
    for (size_t image = 0; image < labels.size(); ++image) {
      const auto found = labels[image] ? by_key.end() : by_key.find(image_key(image));
      if (found == by_key.end()) continue;
      const std::string_view key = found->first;
      // `train/1.jpg` is another image than `val/1.jpg`.
      const std::optional<Split> own = split_near_end(images_.paths[image]);
      std::vector<size_t> fitting;
      for (const auto& [theirs, group] : found->second) {
        if (!own || !theirs || own == theirs) {
          append(fitting, group);
        }
      }
      if (fitting.empty()) continue;
      pair(image, fitting);
      if (key.find('/') != std::string_view::npos) {
        roots_.insert(root_before(key, names[fitting[0]]));
      }
    }
  }

  void pair(size_t image, std::span<const size_t> fitting) {
    const std::string& name = names_[fitting[0]];
    if (fitting.size() > 1 || is_used_[fitting[0]]) {
      throw Error(
          "labels-unmatched"_code,
          fitting.size() > 1 ? cat("the labels for `", name, "` and `", names_[fitting[1]],
                                   "` both fit `", images_.own(image), "`")
                             : cat("the label for `", name, "` fits more than one sample"),
          cat("name each image by its path from --images, such as `", images_.own(image), "`"));
    }
    labels[image] = fitting[0];
    is_used_[fitting[0]] = true;
    ++paired_;
  }

  const ImageSet& images_;
  std::span<const std::string> names_;
  std::vector<bool> is_used_;
  std::set<std::string> roots_;
  size_t paired_ = 0;
};

}  // namespace

std::string_view ImageSet::own(size_t index) const {
  const size_t size = root.native().size();
  return std::string_view(paths[index]).substr(root.native().ends_with('/') ? size : size + 1);
}

std::string label_path(std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');
  return Path(name).lexically_normal();
}

std::string loose_file_name(std::string_view path) {
  std::string name;
  for (size_t at = path.rfind('/') + 1; at < path.size(); ++at) {
    uint8_t code = 0;
    const char* digits = &path[at] + 1;
    const bool is_escape = path[at] == '%' && at + 2 < path.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    name += is_escape ? static_cast<char>(code) : path[at];
    if (is_escape) at += 2;
  }
  const bool has_format = is_image_file(name) || is_unsupported_image_file(name);
  return lowercase(has_format ? name.substr(0, name.rfind('.')) : name);
}

std::vector<std::optional<size_t>> pair_with_labels(const ImageSet& images,
                                                    std::span<const std::string> names,
                                                    Reporter& reporter) {
  Pairing pairing(images, names);
  pairing.by_own_path();
  pairing.by_tails(images.paths, names);
  if (pairing.is_open()) pairing.by_tails(loosened(images.paths), loosened(names));
  for (size_t image = 0; image < images.paths.size(); ++image) {
    const std::optional<size_t> label = pairing.labels[image];
    if (!label || images.paths[image].ends_with(names[*label])) continue;
    reporter.note("labels-unmatched"_code,
                  cat("pairing labels with images by the ends of their paths, such as `",
                      Path(names[*label]).filename(), "` with `", images.own(image), "`"));
    break;
  }
  return std::move(pairing.labels);
}

}  // namespace edgewise
