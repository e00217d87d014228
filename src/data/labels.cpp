#include "data/labels.h"

#include "data/array_ranges.h"
#include "data/file_types.h"
#include "data/yolo_dataset.h"

namespace edgewise {
namespace {

ImageSet images_of(const SampleSet& samples, const Path& given) {
  const Path here = std::filesystem::current_path();
  ImageSet images;
  for (size_t index = 0; index < samples.size(); ++index) {
    images.paths.push_back((here / samples.path(index)).lexically_normal());
  }
  std::string root =
      is_folder(given) ? (here / given / "").lexically_normal().string() : images.paths.front();
  for (const std::string& path : images.paths) {
    root.erase(std::mismatch(root.begin(), root.end(), path.begin(), path.end()).first, root.end());
  }
  images.root = root.substr(0, root.rfind('/') + 1);
  return images;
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

Truths paired(const ImageSet& images, NamedTruths labels, const Path& file, Reporter& reporter) {
  std::vector<std::string> names;
  std::vector<Truth*> by_place;
  for (auto& [name, truth] : labels) {
    names.push_back(name);
    by_place.push_back(&truth);
  }
  Truths truths;
  size_t count = 0;
  for (const std::optional<size_t> place : pair_with_labels(images, names, reporter)) {
    truths.push_back(place ? std::optional(std::move(*by_place[*place])) : std::nullopt);
    if (place) ++count;
  }
  constexpr auto help = "check that --images and --labels belong together";
  if (count == 0) {
    throw Error("labels-unmatched"_code,
                cat("`", file, "` names none of the images, such as `", images.own(0), "`",
                    names.empty() ? "" : cat(", but others, such as `", names[0], "`")),
                help);
  }
  if (count < std::max(truths.size(), names.size())) {
    reporter.warn(
        "labels-unmatched"_code,
        cat("leaving out ", counted(truths.size() - count, "image"), " with no label and ",
            counted(names.size() - count, "label"), " with no image"),
        help);
  }
  return truths;
}

std::vector<Truth> keep_labelled(SampleSet& samples, LabelPaths paths,
                                 FunctionRef<Truths(const ImageSet&, const LabelPaths&)> read) {
  if (paths.labels) require_existing(*paths.labels);
  if (is_yaml_file(paths.images)) paths.dataset = paths.images;
  if (paths.labels && is_yaml_file(*paths.labels)) paths.dataset = std::exchange(paths.labels, {});
  Truths truths = read(images_of(samples, paths.images), paths);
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

}  // namespace edgewise
