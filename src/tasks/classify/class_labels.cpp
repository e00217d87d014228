#include <cmath>

#include "data/csv_columns.h"
#include "data/file_types.h"
#include "data/yolo_dataset.h"
#include "formats/text_file.h"
#include "tasks/classify/task.h"

namespace edgewise {
namespace {

/// A file and its label, which is a number after any gap, or a name that may hold blanks.
std::pair<std::string, std::string> file_and_label(std::string_view line) {
  constexpr std::string_view gaps = " \t,;";
  line = line.substr(0, line.find_last_not_of(gaps) + 1);
  size_t gap = line.find_last_of(gaps);
  if (gap == std::string_view::npos) return {std::string(line), ""};
  const size_t mark = line.find_last_of(gaps.substr(1));
  if (mark != std::string_view::npos && !parse_float(unquoted(line.substr(gap + 1)))) gap = mark;
  return {std::string(unquoted(line.substr(0, line.find_last_not_of(gaps, gap) + 1))),
          std::string(unquoted(line.substr(gap + 1)))};
}

/// Data frames and NumPy save whole numbers as `1.0` and `1e+00`.
std::optional<int64_t> class_number(std::string_view label) {
  const std::optional<float> number = parse_float(label);
  if (!number || std::abs(*number) > 0x1p24F || std::trunc(*number) != *number) return std::nullopt;
  return static_cast<int64_t>(*number);
}

/// Null unless each is the number of a class, and not all are the names of some.
std::optional<ClassMatch> match_by_number(std::span<const Category> folders,
                                          const Description& model) {
  const ClassFinder class_named(model);
  ClassMatch match{{}, Numbering::assumed};
  bool are_names = true;
  for (const Category& folder : folders) {
    const std::optional<int64_t> number = parse_integer(folder.name);
    if (number < 0 || number >= model.classes()) return std::nullopt;
    match.classes.emplace_back(*number);
    are_names &= class_named(folder.name).has_value();
  }
  return are_names ? std::nullopt : std::optional(match);
}

/// The first folder below --images, or in a list the one that holds the image.
std::vector<std::string> class_folders(const ImageSet& images, bool are_listed) {
  std::vector<std::string> folders;
  for (size_t index = 0; index < images.paths.size(); ++index) {
    const std::string_view own = images.own(index);
    const size_t end = own.find('/');
    folders.push_back(are_listed ? Path(images.paths[index]).parent_path().filename().string()
                                 : std::string(own.substr(0, end == std::string::npos ? 0 : end)));
  }
  return folders;
}

/// Lines of `file class`. The class is the last word, so a file name may hold blanks.
NamedTruths read_class_labels(const Path& path, const Description& model) {
  const ClassFinder class_named(model);
  NamedTruths labels;
  std::optional<CsvColumns> columns;
  const auto read = [&](std::string_view text) {
    const auto [file, label] = columns ? columns->cells(text) : file_and_label(text);
    if (file.empty() && label.empty()) return;
    std::optional<int64_t> index = class_number(label);
    const Numbering numbering = index ? Numbering::stated : Numbering::named;
    if (!index) index = class_named(label);
    const bool is_heading = labels.empty() && !columns && text.find('.') == std::string_view::npos;
    if (!index && is_heading) {
      columns =
          CsvColumns::titled(text, {"path", "file", "filename", "file_name", "image", "name", "id"},
                             {"label", "class", "classid", "class_id", "category", "target"});
      return;
    }
    require(index.has_value(), "`", text.substr(0, 60),
            "` does not end in a class's number or name");
    require(index >= 0 && index < model.classes(), "the model has no class ", *index);
    const auto [entry, is_new] =
        labels.emplace(label_path(file), Truth{0, static_cast<int32_t>(*index), numbering});
    require(entry->second.class_index == index, "`", entry->first, "` already has another class");
  };
  for_each_line(
      path, "invalid-labels"_code,
      cat("write each line as a file name, a space and a class from 0 to ", model.classes() - 1),
      read);
  return labels;
}

/// Whether a list of images is such a file too.
bool has_class_numbers(const Path& list) {
  bool has_any = false;
  for_each_line(list, "invalid-labels"_code, "", [&](std::string_view line) {
    has_any |= class_number(file_and_label(line).second).has_value();
  });
  return has_any;
}

/// From each image's folder, or nothing: by name, by number, or else in order of name.
Truths read_class_folders(std::span<const std::string> folders, const Description& model,
                          Reporter& reporter) {
  std::map<std::string, size_t> places;
  for (const std::string& folder : folders) {
    if (!folder.empty()) places.emplace(folder, 0);
  }
  std::vector<Category> categories;
  bool are_splits = true;
  for (auto& [name, place] : places) {
    place = categories.size();
    categories.push_back({name});
    are_splits &= split_named(name) && !ClassFinder(model)(name);
  }
  if (are_splits) {
    throw Error("labels-unmatched"_code, "the images are not in a folder for each class",
                "give --images the folder that holds those, such as `val`, or give --labels a file "
                "with lines of `file class`");
  }
  std::optional<ClassMatch> match = match_by_number(categories, model);
  if (match) {
    reporter.note("labels-unmatched"_code, "reading the folder names as class numbers",
                  "--class-names gives the folders' names in the model's order");
  } else {
    match =
        match_classes(categories, "class folders", model, reporter, begins_with_background(model));
  }
  Truths truths;
  for (const std::string& folder : folders) {
    const auto index = folder.empty() ? std::nullopt : match->classes[places.at(folder)];
    truths.push_back(index ? std::optional(Truth{0, *index, match->numbering}) : std::nullopt);
  }
  if (const auto loose = std::count(folders.begin(), folders.end(), ""); loose > 0) {
    reporter.warn("labels-unmatched"_code,
                  cat("leaving out ", counted(loose, "image"), " outside the class folders"),
                  "put each into its class's folder");
  }
  return truths;
}

}  // namespace

Truths Classifying::read_labels(const ImageSet& images, const LabelPaths& given,
                                const Description& model, Reporter& reporter) const {
  LabelPaths paths = given;
  const bool are_listed = is_list_file(paths.images);
  if (!paths.labels && !paths.dataset && are_listed && has_class_numbers(paths.images)) {
    paths.labels = paths.images;
  }
  if (paths.labels && !is_folder(*paths.labels)) {
    return paired(images, read_class_labels(*paths.labels, model), *paths.labels, reporter);
  }
  if (paths.labels && !is_same_file(*paths.labels, paths.images)) {
    throw Error(
        "usage"_code, cat("`", *paths.labels, "` is a folder, and the model is a classifier"),
        "give --labels a file with lines of `file class`, or leave it out for class folders");
  }
  return read_class_folders(class_folders(images, are_listed), model, reporter);
}

}  // namespace edgewise
