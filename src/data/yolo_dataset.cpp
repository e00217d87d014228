#include "data/yolo_dataset.h"

#include "data/label_pairing.h"
#include "formats/text_file.h"
#include "formats/yaml.h"

namespace edgewise {
namespace {

/// Labels refer to these numbers, so Ultralytics allows no gap either.
void check_indices(const Document::Map& names) {
  for (const auto& [key, name] : names) {
    const std::optional<int64_t> index = parse_integer(key);
    require(index >= 0 && index < std::ssize(names), "`names` has ", counted(names.size(), "name"),
            " and the index `", key, "`, but they must count from 0");
  }
}

}  // namespace

std::optional<Split> split_named(std::string_view name) {
  const std::string word = lowercase(name.substr(0, name.find_last_not_of("0123456789") + 1));
  if (word == "train" || word == "training") return Split::train;
  if (word == "val" || word == "valid" || word == "validation") return Split::val;
  if (word == "test" || word == "testing") return Split::test;
  return std::nullopt;
}

YoloDataset::YoloDataset(Path path) : path_(std::move(path)) {
  try {
    const Document file = from_yaml(read_text(path_), nullptr, Scalars::text);
    require(file.is<Document::Map>(), "it is not a map");
    for (const auto& [key, value] : file.as<Document::Map>()) {
      if (value.is<std::nullptr_t>()) continue;
      has_names_ |= key == "names";
      if (key == "names" && value.is<Document::Map>()) check_indices(value.as<Document::Map>());
      if (key == "path" && value.is<std::string>()) root_ = label_path(value.as<std::string>());
      const std::optional<Split> split = split_named(key);
      if (!split) continue;
      for (const Document& entry :
           value.is<Document::List>() ? value.as<Document::List>() : Document::List(1, value)) {
        require(entry.is<std::string>(), "`", key, "` is neither a path nor a list of paths");
        if (entry.as<std::string>().empty()) continue;
        entries_[static_cast<size_t>(*split)].push_back(label_path(entry.as<std::string>()));
      }
    }
  } catch (const Invalid& cause) {
    throw Error("config-invalid"_code,
                cat("`", path_, "` is not a data set's YAML: ", cause.what()),
                "give a data.yaml with `train`, `val` and `names`, as Ultralytics takes it");
  }
}

std::vector<Path> YoloDataset::sources(std::initializer_list<Split> splits) const {
  for (const Split split : splits) {
    std::vector<Path> found;
    for (const std::string& entry : entries_[static_cast<size_t>(split)]) {
      found.push_back(located(entry));
    }
    if (!found.empty()) return found;
  }
  throw Error("no-samples"_code, cat("`", path_, "` has no `val` split"),
              "add `val:` with a folder or a list of images, or give that folder itself");
}

Path YoloDataset::located(const std::string& entry) const {
  const Path folder = path_.parent_path();
  // Ultralytics takes `path` from the current folder or from its folder of data sets.
  std::vector<Path> roots{folder / root_};
  if (!root_.empty()) {
    roots.insert(roots.end(), {folder, root_, folder / "datasets" / root_,
                               folder / "../datasets" / root_, Path("datasets") / root_});
  }
  for (const Path& root : roots) {
    if (is_there(root / entry)) return root / entry;
  }
  // Roboflow writes `../valid/images` for what lies beside the file, and sets get copied.
  const Path whole = Path(root_) / entry;
  const size_t fewest = whole.filename() == "images" && entry != "images" ? 2 : 1;
  if (const auto moved = moved_into(folder, whole, fewest)) return *moved;
  throw Error(
      "file-missing"_code,
      cat("`", path_, "` names `", entry, "`, but `", roots.front() / entry, "` does not exist"),
      "set its `path` to the data set's folder");
}

std::optional<Path> moved_into(const Path& folder, const Path& path, size_t fewest) {
  std::vector<Path> names;
  std::copy_if(path.begin(), path.end(), std::back_inserter(names),
               [](const Path& name) { return name.has_filename() && name != ".."; });
  constexpr size_t most = 16;
  std::optional<Path> found;
  Path end;
  for (size_t count = 1; count <= std::min(names.size(), most); ++count) {
    const Path& name = names[names.size() - count];
    end = count == 1 ? name : name / end;
    if (count >= fewest && is_there(folder / end)) {
      found = folder / end;
    }
  }
  return found;
}

}  // namespace edgewise
