#include "data/labels.h"

#include <set>

#include "data/label_files.h"

namespace edgewise {
namespace {

/// Ultralytics keeps `labels` where the pictures' path has `images`. Others keep both together.
Path usual_yolo_folder(const Path& images) {
  std::error_code ignored;
  Path below;
  for (Path at = absolute(images, ignored).lexically_normal(); at.has_relative_path();
       at = at.parent_path()) {
    const Path twin = at.parent_path() / "labels" / below;
    if (at.filename() == "images" && is_directory(twin, ignored)) return twin;
    below = at.filename() / below;
  }
  return images;
}

Truths read_labels(std::span<const Path> pictures, const LabelPaths& paths,
                   const Description& model, Reporter& reporter) {
  if (std::error_code ignored; paths.labels && !is_directory(*paths.labels, ignored)) {
    return model.detector ? read_coco_labels(*paths.labels, model, reporter)
                          : read_class_labels(*paths.labels, model.classes());
  }
  if (!model.detector) return read_class_folders(pictures, model, reporter);
  return read_yolo_labels(paths.labels.value_or(usual_yolo_folder(paths.images)), pictures,
                          *model.detector, reporter);
}

}  // namespace

Truth Truth::in_pixels(PictureSize size) const {
  Truth result = *this;
  if (!relative) return result;
  result.relative = false;
  const auto scale = [&](std::span<double> positions) {
    for (size_t i = 0; i < positions.size(); ++i) {
      positions[i] *= static_cast<double>(i % 2 == 0 ? size.width : size.height);
    }
  };
  for (LabelledObject& object : result.objects) {
    scale(object.box);
    for (Polygon& outline : object.outlines) scale(outline);
    for (auto& point : object.keypoints) scale(std::span(point).first(2));
  }
  return result;
}

std::vector<Truth> keep_labelled(SampleSet& samples, const LabelPaths& paths,
                                 const Description& model, Reporter& reporter) {
  std::vector<Path> pictures;
  pictures.reserve(samples.size());
  for (size_t index = 0; index < samples.size(); ++index) {
    const Path own = samples.path(index).lexically_relative(paths.images);
    pictures.push_back(
        own.empty() || own == "." || *own.begin() == ".." ? samples.path(index).filename() : own);
  }
  const Truths labels = read_labels(pictures, paths, model, reporter);

  std::vector<size_t> kept;
  std::vector<Truth> found;
  std::set<std::string> used;
  for (size_t index = 0; index < pictures.size(); ++index) {
    auto entry = labels.find(pictures[index]);
    if (entry == labels.end()) entry = labels.find(pictures[index].filename());
    if (entry == labels.end()) continue;
    if (!used.insert(entry->first).second) {
      throw Error(code::labels_unmatched,
                  cat("the label for `", entry->first, "` fits more than one sample"),
                  cat("name each picture by its path from `", paths.images, "`"));
    }
    kept.push_back(index);
    found.push_back(entry->second);
  }
  if (kept.empty()) {
    throw Error(code::labels_unmatched,
                cat("`", paths.labels.value_or(paths.images), "` names none of the pictures in `",
                    paths.images, "`"),
                cat("label them by file name, such as `", samples.path(0).filename(), "`"));
  }
  if (kept.size() < samples.size() || kept.size() < labels.size()) {
    reporter.warn(
        code::labels_unmatched,
        cat("leaving out ", counted(samples.size() - kept.size(), "picture"), " with no label and ",
            counted(labels.size() - kept.size(), "label"), " with no picture"),
        "check that --images and --labels belong together");
  }
  samples.select(kept);
  return found;
}

bool may_lack_background(std::span<const Truth> truths, const Description& model) {
  return model.classifier && model.classes() > 2 &&
         std::all_of(truths.begin(), truths.end(),
                     [&](const Truth& truth) { return truth.class_index + 1 < model.classes(); });
}

}  // namespace edgewise
