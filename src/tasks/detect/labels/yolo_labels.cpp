#include <unordered_set>

#include "data/file_types.h"
#include "data/yolo_dataset.h"
#include "formats/text_file.h"
#include "tasks/detect/labels/label_files.h"
#include "tasks/detect/task.h"

namespace edgewise {
namespace {

/// Around the last `images` in the image's path, which Darknet calls `JPEGImages`.
std::optional<std::pair<Path, Path>> around_images(const Path& image) {
  Path below = image.filename();
  for (Path at = image.parent_path(); at.has_relative_path(); at = at.parent_path()) {
    const std::string name = lowercase(at.filename().string());
    if (name == "images" || name == "jpegimages") return std::pair(at.parent_path(), below);
    below = at.filename() / below;
  }
  return std::nullopt;
}

/// Ultralytics keeps `labels` where the image's path has `images`. Others keep both together.
Path usual_label_file(const Path& image) {
  Path beside = Path(image).replace_extension(".txt");
  const auto around = around_images(beside);
  if (!around) return beside;
  Path twin = around->first / "labels" / around->second;
  return is_there(twin) || (is_there(twin.parent_path()) && !is_there(beside)) ? twin : beside;
}

/// Each image's file, whether it exists or not.
std::vector<Path> label_files(const ImageSet& images, const std::optional<Path>& folder) {
  enum class Nesting { below_root, below_images, flat };
  std::vector<Path> files(images.paths.size());
  for (const Nesting nesting : {Nesting::below_root, Nesting::below_images, Nesting::flat}) {
    for (size_t index = 0; index < files.size(); ++index) {
      const Path image = images.paths[index];
      Path own = nesting == Nesting::below_root ? images.own(index) : image.filename();
      if (nesting == Nesting::below_images) {
        own = around_images(image).value_or(std::pair(own, own)).second;
      }
      files[index] = folder ? *folder / own.replace_extension(".txt") : usual_label_file(image);
    }
    if (!folder || std::ranges::any_of(files, is_there)) break;
  }
  return files;
}

/// Two images of one folder may differ in their extension alone. Those of two folders may not.
void check_unshared(const ImageSet& images, std::span<const Path> files) {
  std::unordered_map<std::string_view, size_t> owners;
  for (size_t index = 0; index < files.size(); ++index) {
    const size_t owner = owners.emplace(files[index].native(), index).first->second;
    if (owner == index || !is_there(files[index]) ||
        Path(images.paths[owner]).parent_path() == Path(images.paths[index]).parent_path()) {
      continue;
    }
    throw Error("labels-unmatched"_code,
                cat("`", files[index], "` fits both `", images.own(owner), "` and `",
                    images.own(index), "`"),
                "keep the labels in the same folders as the images");
  }
}

/// Images with no file show no object, unless files with no image say that names are amiss.
void check_no_orphan(const Path& image, const Path& label_folder) {
  using std::filesystem::directory_iterator;
  std::error_code ignored;
  std::unordered_set<std::string> stems{"classes"};
  for (const auto& entry : directory_iterator(image.parent_path(), ignored)) {
    if (!is_list_file(entry.path())) stems.insert(entry.path().stem());
  }
  for (const auto& entry : directory_iterator(label_folder, ignored)) {
    const std::string stem = entry.path().stem();
    if (lowercase(entry.path().extension().string()) != ".txt" || stems.contains(stem) ||
        split_named(stem) || stem.starts_with('.') || lowercase(stem).starts_with("readme")) {
      continue;
    }
    throw Error(
        "labels-unmatched"_code,
        cat("`", proximate(image), "` has no labels, and `", proximate(entry.path()), "` no image"),
        "name each text file as its image, and give an image with no object an empty one");
  }
}

/// The names that Ultralytics, labelImg, Label Studio or CVAT leave with the labels, or above them.
std::optional<Path> names_near(const Path& label_file) {
  const auto is_within_set = [](const Path& folder) {
    const std::string name = folder.filename();
    return name == "labels" || name.starts_with("obj_") || split_named(name) ||
           folder.parent_path().filename() == "labels";
  };
  for (Path folder = absolute(label_file).lexically_normal().parent_path();;
       folder = folder.parent_path()) {
    for (const char* name : {"data.yaml", "dataset.yaml", "classes.txt", "obj.names"}) {
      Path file = folder / name;
      if (is_there(file) && (!is_yaml_file(file) || YoloDataset(file).has_names())) return file;
    }
    if (!is_within_set(folder)) return std::nullopt;
  }
}

std::vector<LabelledObject> objects_in(const Path& file, int64_t classes,
                                       const Detector& detector) {
  std::vector<LabelledObject> objects;
  if (std::error_code ignored; file_size(file, ignored) == 0) return objects;
  std::unordered_set<std::string_view> lines;  // Ultralytics drops repeated ones too.
  for_each_line(
      file, "invalid-labels"_code,
      "write a class, then `x y width height` with any keypoints, or a polygon, all in 0..1",
      [&](std::string_view line) {
        if (lines.insert(line).second) objects.push_back(yolo_object(line, classes, detector));
      });
  return objects;
}

/// From the data set's classes to the model's.
void renumber(Truths& truths, std::span<const std::string> names, const Path& source,
              const Description& model, Reporter& reporter) {
  std::vector<Category> categories;
  for (const std::string& name : names) categories.push_back({name, false});
  for (const std::optional<Truth>& truth : truths) {
    for (const LabelledObject& object : truth->objects) {
      categories[object.class_index].is_used = true;
    }
  }
  const ClassMatch match =
      match_classes(categories, cat("names in `", source, "`"), model, reporter);
  for (int32_t index = 0; index < std::ssize(names); ++index) {
    if (!categories[index].is_used || match.classes[index].value_or(index) == index) continue;
    reporter.note("labels-unmatched"_code,
                  cat("`", source,
                      "` numbers its classes differently from the model; matching them by name"));
    break;
  }
  for (std::optional<Truth>& truth : truths) truth->adopt(match);
}

}  // namespace

Truths read_yolo_labels(const ImageSet& images, const std::optional<Path>& folder,
                        const std::optional<Path>& dataset, const Description& model,
                        Reporter& reporter) {
  std::vector<Path> files = label_files(images, folder);
  for (Path& file : files) {
    if (Path upper = file; !is_there(file) && is_there(upper.replace_extension(".TXT"))) {
      file = upper;
    }
  }
  const auto first = std::ranges::find_if(files, is_there);
  if (first == files.end()) {
    throw Error("labels-unmatched"_code,
                cat("there is no text file for any image, such as `", proximate(files[0]), "`"),
                "give --labels a folder of YOLO's text files, or a COCO instances file");
  }
  check_unshared(images, files);

  const bool is_named = !model.class_names.empty();
  std::optional<Path> source =
      dataset && YoloDataset(*dataset).has_names() ? dataset : std::nullopt;
  if (!dataset && is_named) source = names_near(*first);
  const std::vector<std::string> names =
      source ? read_class_names(*source) : std::vector<std::string>();

  const Detector& detector = detector_of(model);
  Truths truths;
  size_t unlabelled = 0;
  bool has_polygons = false;
  for (const Path& file : files) {
    Truth& truth =
        truths.emplace_back().emplace(Truth{.id = std::ssize(truths), .size = Truth::shares});
    if (!is_there(file)) {
      // Ultralytics advises up to a tenth of such images.
      if (unlabelled++ == files.size() / 10) {
        check_no_orphan(images.paths[truths.size() - 1], file.parent_path());
      }
      continue;
    }
    truth.objects = objects_in(file, source ? std::ssize(names) : detector.classes, detector);
    for (const LabelledObject& object : truth.objects) has_polygons |= !object.outlines.empty();
  }
  if (source && (is_named || std::ssize(names) != detector.classes)) {
    renumber(truths, names, proximate(*source), model, reporter);
  }
  if (has_polygons && !detector.masks && !detector.angle) {
    reporter.note("labels-unmatched"_code,
                  "reading the labels' long lines as polygons, and scoring the boxes around them");
  }
  if (unlabelled > 0) {
    reporter.warn("labels-unmatched"_code,
                  cat("taking ", counted(unlabelled, "image"), " with no text file in `",
                      proximate(first->parent_path()), "` to show no object"),
                  "an empty file says so too");
  }
  return truths;
}

}  // namespace edgewise
