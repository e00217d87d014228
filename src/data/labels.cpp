#include "data/labels.h"

#include "data/array_ranges.h"
#include "data/file_types.h"
#include "data/label_files.h"
#include "data/yolo_dataset.h"

namespace edgewise {
namespace {

bool is_existing_folder(const Path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

PictureSet pictures_of(const SampleSet& samples, const Path& images) {
  const Path here = std::filesystem::current_path();
  PictureSet pictures;
  for (size_t index = 0; index < samples.size(); ++index) {
    pictures.paths.push_back((here / samples.path(index)).lexically_normal());
  }
  std::string root = is_existing_folder(images) ? (here / images / "").lexically_normal().string()
                                                : pictures.paths.front();
  for (const std::string& path : pictures.paths) {
    root.erase(std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first, root.end());
  }
  pictures.root = root.substr(0, root.rfind('/') + 1);
  return pictures;
}

/// The first folder below --images, or in a list the one that holds the picture.
std::vector<std::string> class_folders(const PictureSet& pictures, bool are_listed) {
  std::vector<std::string> folders;
  for (size_t index = 0; index < pictures.paths.size(); ++index) {
    const std::string_view own = pictures.own(index);
    const size_t end = own.find('/');
    folders.push_back(are_listed ? Path(pictures.paths[index]).parent_path().filename().string()
                                 : std::string(own.substr(0, end == std::string::npos ? 0 : end)));
  }
  return folders;
}

Truths paired(const PictureSet& pictures, NamedTruths labels, const Path& file,
              Reporter& reporter) {
  std::vector<std::string> names;
  std::vector<Truth*> by_place;
  for (auto& [name, truth] : labels) {
    names.push_back(name);
    by_place.push_back(&truth);
  }
  Truths truths;
  size_t count = 0;
  for (const std::optional<size_t> place : pair_with_labels(pictures, names, reporter)) {
    truths.push_back(place ? std::optional(std::move(*by_place[*place])) : std::nullopt);
    if (place) ++count;
  }
  constexpr auto help = "check that --images and --labels belong together";
  if (count == 0) {
    throw Error("labels-unmatched"_code,
                cat("`", file, "` names none of the pictures, such as `", pictures.own(0), "`",
                    names.empty() ? "" : cat(", but others, such as `", names[0], "`")),
                help);
  }
  if (count < std::max(truths.size(), names.size())) {
    reporter.warn(
        "labels-unmatched"_code,
        cat("leaving out ", counted(truths.size() - count, "picture"), " with no label and ",
            counted(names.size() - count, "label"), " with no picture"),
        help);
  }
  return truths;
}

Truths read_labels(const PictureSet& pictures, LabelPaths paths, const Description& model,
                   Reporter& reporter) {
  if (std::error_code ignored; paths.labels && !exists(*paths.labels, ignored)) {
    throw Error("file-missing"_code, cat("`", *paths.labels, "` does not exist"), "check the path");
  }
  std::optional<Path> dataset;
  if (is_yaml_file(paths.images)) dataset = paths.images;
  if (paths.labels && is_yaml_file(*paths.labels)) dataset = std::exchange(paths.labels, {});
  const bool are_listed = is_list_file(paths.images);
  if (!model.detector && !paths.labels && !dataset && are_listed &&
      has_class_numbers(paths.images)) {
    paths.labels = paths.images;
  }
  if (paths.labels && !is_existing_folder(*paths.labels)) {
    return paired(pictures,
                  model.detector ? read_coco_labels(*paths.labels, pictures, model, reporter)
                                 : read_class_labels(*paths.labels, model),
                  *paths.labels, reporter);
  }
  if (model.detector) return read_yolo_labels(pictures, paths.labels, dataset, model, reporter);
  if (std::error_code ignored; paths.labels && !equivalent(*paths.labels, paths.images, ignored)) {
    throw Error(
        "usage"_code, cat("`", *paths.labels, "` is a folder, and the model is a classifier"),
        "give --labels a file with lines of `file class`, or leave it out for class folders");
  }
  return read_class_folders(class_folders(pictures, are_listed), model, reporter);
}

}  // namespace

SampleSet samples_to_evaluate(const Model& model, const Path& images, Trust trust,
                              Reporter& reporter) {
  const std::vector<Path> sources =
      is_yaml_file(images) ? YoloDataset(images).sources({Split::val}) : std::vector{images};
  const std::vector<std::string> arguments(sources.begin(), sources.end());
  SampleSet samples(model, arguments, reporter, Items::alone_if_independent, {}, trust);
  if (trust == Trust::no) fit_array_ranges(samples, Use::running, reporter);
  return samples;
}

std::vector<Truth> keep_labelled(SampleSet& samples, const LabelPaths& paths,
                                 const Description& model, Reporter& reporter) {
  Truths truths = read_labels(pictures_of(samples, paths.images), paths, model, reporter);
  std::vector<size_t> kept;
  std::vector<Truth> found;
  for (size_t index = 0; index < truths.size(); ++index) {
    if (!truths[index]) continue;
    kept.push_back(index);
    found.push_back(std::move(*truths[index]));
  }
  if (kept.size() < samples.size()) samples.select(kept);
  return found;
}

bool may_lack_background(std::span<const Truth> truths, const Description& model) {
  return model.classifier && model.classes() > 2 &&
         std::all_of(truths.begin(), truths.end(), [&](const Truth& truth) {
           return truth.numbering != Numbering::named && truth.class_index + 1 < model.classes();
         });
}

}  // namespace edgewise
