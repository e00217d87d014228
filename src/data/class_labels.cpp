#include <set>

#include "data/label_files.h"
#include "data/text_file.h"

namespace edgewise {
namespace {

std::map<std::string, int32_t> classes_by_folder(const std::set<std::string>& folders,
                                                 const Description& model, Reporter& reporter) {
  std::map<std::string, int32_t> by_name;
  std::map<std::string, int32_t> by_number;
  std::map<std::string, int32_t> by_order;
  for (const std::string& folder : folders) {
    if (const auto found = model.class_named(folder)) by_name[folder] = *found;
    if (const auto number = parse_integer(folder); number >= 0 && number < model.classes()) {
      by_number[folder] = static_cast<int32_t>(*number);
    }
    by_order.emplace(folder, by_order.size());
  }
  if (by_name.size() == folders.size()) return by_name;
  constexpr auto help = "--class-names gives the folders' names in the model's order";
  if (by_number.size() == folders.size()) {
    reporter.note(code::labels_unmatched, "taking the folders' names for class numbers", help);
    return by_number;
  }
  if (std::ssize(folders) != model.classes() ||
      !std::includes(by_order.begin(), by_order.end(), by_name.begin(), by_name.end())) {
    throw Error(code::labels_unmatched,
                cat("the model has ", counted(model.classes(), "class"), ", and of ",
                    counted(folders.size(), "class folder"), " only ", by_name.size(),
                    " have the name of one"),
                help);
  }
  reporter.note(code::labels_unmatched, "numbering the class folders in order of name", help);
  return by_order;
}

}  // namespace

Truths read_class_labels(const Path& path, int32_t classes) {
  Truths labels;
  for_each_line(
      path, code::invalid_labels,
      cat("write each line as a file name, a blank and a class from 0 to ", classes - 1),
      [&](std::string_view line) {
        const size_t gap = line.find_last_of(" \t");
        const std::optional<int64_t> index =
            gap == std::string_view::npos ? std::nullopt : parse_integer(line.substr(gap));
        require(index.has_value(), "`", line.substr(0, 60), "` does not end in a class number");
        require(index >= 0 && index < classes, "the model has no class ", *index);
        std::string name(trim(line.substr(0, gap)));
        std::replace(name.begin(), name.end(), '\\', '/');
        const auto [entry, is_new] =
            labels.emplace(Path(name).lexically_normal(), Truth{0, static_cast<int32_t>(*index)});
        require(entry->second.class_index == index, "`", entry->first,
                "` already has another class");
      });
  return labels;
}

Truths read_class_folders(std::span<const Path> pictures, const Description& model,
                          Reporter& reporter) {
  std::set<std::string> folders;
  for (const Path& picture : pictures) {
    if (picture.has_parent_path()) folders.insert(picture.begin()->string());
  }
  if (folders.empty()) {
    throw Error(code::labels_unmatched, "the pictures are not in a folder for each class",
                "give --labels a file with lines of `file class-index`");
  }
  const std::map<std::string, int32_t> classes = classes_by_folder(folders, model, reporter);
  Truths labels;
  for (const Path& picture : pictures) {
    if (picture.has_parent_path()) labels[picture] = {0, classes.at(*picture.begin())};
  }
  return labels;
}

}  // namespace edgewise
