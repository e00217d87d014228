#include "data/map_labels.h"

#include <set>

#include "data/arrays.h"
#include "data/deep_image.h"
#include "data/file_types.h"
#include "data/folder.h"
#include "data/image_file.h"

namespace edgewise {
namespace {

/// Data sets add these to the image's name.
constexpr std::array label_endings{".classes", ".matte", ".depth", "_gtfine_labeltrainids",
                                   "_mask",    "_alpha", "_matte", "_depth",
                                   "_label",   "_seg",   "_gt"};

/// Its path as the image would have it. `stems` are the images'.
std::string image_named_by(Path file, const std::set<std::string>& stems) {
  const std::string stem = loose_file_name(file.replace_extension(".png").string());
  for (const std::string_view ending : label_endings) {
    if (stems.contains(stem) || !stem.ends_with(ending)) continue;
    const std::string rest = stem.substr(0, stem.size() - ending.size());
    return file.replace_filename(
        cat(rest, stems.contains(rest + "_leftimg8bit") ? "_leftimg8bit.png" : ".png"));
  }
  return file;
}

Tensor grey_of(const Tensor& rgb, const Path& file) {
  Tensor grey(Type::float32(rgb.shape().part(0, 2)));
  const float* pixel = rgb.view().as<float>();
  for (float& value : grey.mutable_values<float>()) {
    value = pixel[0];
    if (pixel[1] != value || pixel[2] != value) {
      throw Error("invalid-labels"_code,
                  cat("`", file, "` has colours, where a label has one number for each pixel"),
                  "save it as a grey or palette PNG, or as a .npy array");
    }
    pixel += 3;
  }
  return grey;
}

}  // namespace

Truths read_map_labels(const ImageSet& images, const Path& folder, Reporter& reporter) {
  std::set<std::string> stems;
  for (const std::string& path : images.paths) stems.insert(loose_file_name(path));
  const std::set<std::string> samples(images.paths.begin(), images.paths.end());
  NamedTruths truths;
  for (const Path& file : files_below(folder)) {
    if ((!is_image_file(file) && !is_array_file(file)) ||
        samples.contains(absolute(file).lexically_normal())) {
      continue;
    }
    if (file.filename().string().ends_with(".annotated.png") ||
        file.stem().string().starts_with("output_")) {
      continue;
    }
    const std::string name = image_named_by(file.lexically_relative(folder), stems);
    const auto [entry, is_new] = truths.try_emplace(name, Truth{.file = file});
    if (is_new) continue;
    throw Error("labels-unmatched"_code,
                cat("`", file, "` and `", entry->second.file.value(), "` label the same image"),
                "keep one kind of label in the folder");
  }
  return paired(images, std::move(truths), folder, reporter);
}

LabelMap::LabelMap(const Path& file, bool as_indices) : path(file) {
  if (is_array_file(file)) {
    values = read_array(file).converted(DType::float32);
    if (squeezed(values.shape()).rank() != 2) {
      throw Error("invalid-labels"_code, cat("`", file, "` has the shape ", values.shape()),
                  "give an array of height by width");
    }
    values = values.reshaped(squeezed(values.shape()));
  } else if (const std::optional<Tensor> deep = read_deep_image(file)) {
    white = UINT16_MAX;
    values = grey_of(*deep, file);
  } else {
    Image image = as_indices ? read_image(file, Depth::indices) : Image();
    if (image.rgb.empty()) image = read_image(file);
    white = UINT8_MAX;
    Tensor rgb(Type::float32({image.height, image.width, 3}));
    std::ranges::copy(image.rgb, rgb.mutable_view().as<float>());
    values = grey_of(rgb, file);
  }
}

Tensor LabelMap::in_size(ImageSize size) const try {
  Truth{.size = ImageSize{values.shape()[1], values.shape()[0]}}.in_pixels(size);
  return resampled(values, size);
} catch (const Error& error) {
  throw error.in_file(path);
}

Tensor painted(const Truth& truth, ImageSize size) {
  std::multimap<int64_t, std::pair<Mask, uint8_t>, std::greater<>> by_area;
  for (const LabelledObject& object : truth.objects) {
    require(object.mask || !object.outlines.empty(), "an object has no `segmentation`");
    const Mask mask = object.mask ? resized(*object.mask, size) : filled(object.outlines, size);
    by_area.emplace(mask.area(), std::pair(mask, object.class_index));
  }
  Tensor classes({DType::uint8, {size.height, size.width}, {}});
  for (const auto& [area, object] : by_area) {
    for (const auto [begin, end] : object.first.stretches()) {
      for (int64_t at = begin; at < end; ++at) {
        classes.mutable_view().as<uint8_t>()[at % size.height * size.width + at / size.height] =
            object.second;
      }
    }
  }
  return classes;
}

}  // namespace edgewise
