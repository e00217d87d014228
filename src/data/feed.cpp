#include "data/feed.h"

#include "data/deep_image.h"
#include "data/folder.h"
#include "data/image_file.h"
#include "kernels/pixel/frame_reader.h"
#include "kernels/strided.h"

namespace edgewise {
namespace {

/// In a file that is not kept open.
constexpr int64_t most_samples_reopened = 16;

/// The input for an image, by way of the port's camera if it has one.
Tensor input_for(const Image& image, const Port& port, DType dtype) {
  if (!port.camera) return preprocess(Frame(image), port, dtype);
  const Camera camera = port.camera->sized(image.width, image.height);
  return preprocess(Frame(camera, capture(image, camera)), port, dtype);
}

}  // namespace

void check_takes_images(const Port& port, std::string_view image) {
  if (!port.layout) {
    throw Error("input-mismatch"_code,
                cat("the input `", port.name, "` has the shape ", port.shape,
                    ", so it cannot take ", image),
                "give a .npy array in that shape");
  }
  if (!port.preprocessing) {
    throw Error("recipe-unknown"_code,
                cat("the model has no image preprocessing for its input `", port.name, "`"),
                "give training's preprocessing, with --color rgb|bgr|gray, --mean A[,B,C] and "
                "--std A[,B,C] (in 0..255 units) and --resize "
                "stretch|letterbox|letterbox-top-left|center-crop:SHORT_SIDE; for most YOLO models "
                "that is --color rgb --mean 0 --std 255 --resize letterbox");
  }
}

std::string Feed::Item::name() const {
  return source->count > 1 ? cat(source->path, "[", position, "]") : source->path.string();
}

void Feed::append(Source source) {
  const auto shared = std::make_shared<const Source>(std::move(source));
  for (int64_t position = 0; position < shared->count; ++position) {
    samples.push_back({{shared, position}});
  }
}

void Feed::add(const Path& path, Reporter& reporter) {
  require_existing(path);
  const bool folder = is_folder(path);
  add_files(folder ? sample_files(path, reporter) : std::vector{path}, folder, reporter);
}

void Feed::add(const RawFolder& folder, Reporter& reporter) {
  format = folder.format;
  const std::vector<RawFile> files = raw_files(folder, port, reporter);
  if (files.empty()) return add(folder.path, reporter);
  for (const auto& [path, whole] : files) append(raw_source(path, true, whole));
}

Feed::Source Feed::raw_source(const Path& file, bool from_folder, bool whole) const {
  return {file, format.pixels ? Form::pixels : Form::values, from_folder, whole, true};
}

void Feed::add_files(std::span<const Path> files, bool from_folder, Reporter& reporter) {
  for (const Path& file : files) {
    if (add_frames(file, from_folder, reporter)) continue;
    if (is_raw_file(file)) {
      if (!format.pixels) format.type = raw_type_for(type.dtype, port);
      append(raw_source(file, from_folder, is_whole_input(file, format.type, port)));
    } else if (is_array_file(file)) {
      add_array(file, from_folder);
    } else if (is_sound_file(file)) {
      add_sound(file, from_folder, reporter);
    } else {
      check_takes_images(port, cat("the image `", file, "`"));
      append({file, Form::image, from_folder, port.items == 1});
    }
  }
}

bool Feed::add_frames(const Path& file, bool from_folder, Reporter& reporter) {
  if (is_frame_file(file) && !port.camera) {
    throw Error("input-mismatch"_code,
                cat("`", file, "` is named as a camera's frame, and the input `", port.name,
                    "` takes none"),
                "describe it with --input-type and --frame-size");
  }
  if (format.pixels && !is_frame_file(file)) return false;
  const std::optional<Recording> recording = open_recording(file, port, type.dtype, trust);
  if (!recording) return false;
  const Camera& camera = recording->camera;
  Source source{file, Form::frames, from_folder, port.items == 1, false, recording->count()};
  if ((source.count > port.items || camera != port.camera) && !is_array_file(file) &&
      samples.empty()) {
    const auto [channels, height, width] = port.image_size();
    const bool may_be_default = camera.width == width && camera.height == height;
    reporter.add({may_be_default ? Severity::warning : Severity::note,
                  std::string("tensor-inferred"_code),
                  cat("reading `", file, "` as ", counted(source.count, "frame"), " of ",
                      camera.width, "x", camera.height),
                  {},
                  "if they have another size, set it with --frame-size"});
  }
  if (source.count > most_samples_reopened) {
    source.recording = std::make_unique<Recording>(*recording);
  }
  append(std::move(source));
  return true;
}

void Feed::add_sound(const Path& file, bool from_folder, Reporter& reporter) {
  if (!sounds_) sounds_ = std::make_shared<Spool>();
  const Sound sound(file, port, *sounds_);
  if (!port.audio || !port.audio->sample_rate) {
    const Source* first = samples.empty() ? nullptr : samples[0][0].source.get();
    const char* help = "give the rate that the model was trained at, with --sample-rate";
    if (first == nullptr) {
      reporter.note("recipe-defaults"_code,
                    cat("assuming that `", port.name, "` takes sound at ", sound.sample_rate(),
                        " Hz, as `", file, "` has it"),
                    help);
    } else if (first->sound && first->sound->sample_rate() != sound.sample_rate()) {
      throw Error("input-mismatch"_code,
                  cat("`", file, "` has another sample rate than `", first->path, "`"), help);
    }
  }
  append({.path = file,
          .form = Form::sound,
          .from_folder = from_folder,
          .whole = port.items == 1,
          .count = sound.windows(),
          .sound = sound});
}

void Feed::supply(size_t count, std::vector<Tensor> states) {
  samples.clear();
  append({.path = {},
          .form = Form::supplied,
          .from_folder = true,
          .count = static_cast<int64_t>(count),
          .states = std::move(states)});
}

void Feed::add_array(const Path& file, bool from_folder) {
  auto array = std::make_unique<ArrayFile>(file, port.name);
  if (!port.smaller_shapes.empty() &&
      std::ranges::equal(array->shape(), port.shape, std::less_equal()) &&
      (!port.layout || as_nchw(array->shape(), *port.layout)[1] == port.image_size()[0])) {
    return append({.path = file,
                   .form = Form::values,
                   .from_folder = from_folder,
                   .own_shape = array->shape()});
  }
  // An array that fits only the model's own order of axes is not the vendor's.
  const std::optional<RawPixels>& pixels = format.pixels;
  const bool has_pixels =
      pixels && (fits_port(*array, as_pixels(port, *pixels)) || !fits_port(*array, port));
  if (has_pixels && pixels->is_unreadable) {
    throw Error("input-mismatch"_code,
                cat("`", file, "` would hold YUV or packed pixels for `", port.name,
                    "`, which Edgewise cannot convert back"),
                "give the images that it was made from");
  }
  const int64_t each = (has_pixels ? stacked_shape(*array, as_pixels(port, *pixels), {})
                                   : stacked_shape(*array, port, type.dtype))
                           .product();
  Source source{file,        has_pixels ? Form::pixels : Form::values,
                from_folder, each == port.shape.product(),
                false,       each == 0 ? 1 : array->elements() / each};
  if (source.count > most_samples_reopened) source.array = std::move(array);
  append(std::move(source));
}

void Feed::group(bool independent) {
  const size_t count = port.items;
  std::vector<std::vector<Item>> grouped;
  std::vector<Item> loose;
  for (std::vector<Item>& sample : samples) {
    sample[0].source->whole ? grouped.push_back(std::move(sample)) : loose.push_back(sample[0]);
  }
  if (loose.size() % count != 0 && !independent) {
    throw Error("input-mismatch"_code,
                cat("the input `", port.name, "` takes ", port.shape, ", which is ", count,
                    " views of ", port.item_shape(), " at once, and ",
                    counted(loose.size(), "view"), " cannot be divided so"),
                cat("give arrays in the input's shape, or images in a multiple of ", count,
                    ", each sample's views in turn"));
  }
  for (size_t index = 0; index < loose.size(); ++index) {
    if (index % count == 0) grouped.emplace_back();
    grouped.back().push_back(loose[index]);
  }
  samples = std::move(grouped);
}

Frames Feed::frame_of(const Item& item) const {
  const Source& source = *item.source;
  return (source.recording ? *source.recording
                           : open_recording(source.path, port, type.dtype, trust).value())
      .read(item.position);
}

Tensor Feed::stored(const Item& item) const {
  const Source& source = *item.source;
  if (source.raw) return read_raw(source.path, format.type, port);
  const ArrayFile array = source.array ? *source.array : ArrayFile(source.path, port.name);
  if (source.own_shape) return array.read().reshaped({array.elements()});
  return array.read(item.position, {(source.whole ? port.shape : port.item_shape()).product()});
}

void Feed::normalize(Form form, const Preprocessing& preprocessing) {
  if (form == Form::pixels) {
    format.pixels.value().preprocessing = preprocessing;
  } else {
    values_as_pixels_ = {port.layout.value(), false, preprocessing};
  }
}

Port Feed::port_for(ImageSize image) const {
  Port own = port;
  if (const auto index = takes_least_shape ? smaller_shape_for(image, port) : std::nullopt) {
    own.shape = port.smaller_shapes[*index];
  }
  return own;
}

Tensor Feed::padded(const Tensor& array) const {
  const auto holding = std::ranges::find_if(port.smaller_shapes, [&](const Shape& shape) {
    return takes_least_shape && std::ranges::equal(array.shape(), shape, std::less_equal());
  });
  Tensor input(type.with_shape(holding != port.smaller_shapes.end() ? *holding : port.shape));
  fill_with_zeros(input.mutable_view(), port);
  kernels::copy_strided(array.shape(), element_size(type.dtype), array.view().data(),
                        dense_strides(array.shape()), input.mutable_view().data(),
                        dense_strides(input.shape()));
  return input;
}

Tensor Feed::read(const Item& item, std::optional<SampleImage>& image) const {
  const Source& source = *item.source;
  const Form form = source.form;
  if (form == Form::frames) {
    const Frame frame = image.emplace(frame_of(item)).frame();
    return preprocess(frame, port_for(frame.size()), type.dtype);
  }
  if (form == Form::image) {
    if (auto deep = port.preprocessing->is_deep ? read_deep_image(source.path) : std::nullopt) {
      return deep_input(*deep, port_for(image.emplace(shown(*deep)).size())).converted(type.dtype);
    }
    Image decoded = read_image(source.path);
    Tensor input = input_for(decoded, port_for(decoded.size()), type.dtype);
    image.emplace(std::move(decoded));
    return input;
  }
  if (form == Form::sound) return source.sound->window(item.position).converted(type.dtype);
  if (form == Form::supplied) {
    if (!source.states.empty()) return source.states[item.position];
    Tensor zeros(type);
    fill_with_zeros(zeros.mutable_view(), port);
    return zeros;
  }
  if (source.own_shape) {
    return padded(stored(item).reshaped(*source.own_shape).converted(type.dtype));
  }
  const std::optional<RawPixels>& pixels = form == Form::pixels ? format.pixels : values_as_pixels_;
  return (pixels ? from_pixels(stored(item), *pixels, port) : stored(item)).converted(type.dtype);
}

}  // namespace edgewise
