#include "data/samples.h"

#include <mutex>
#include <utility>

#include "base/thread_pool.h"
#include "data/arrays.h"
#include "data/file_names.h"
#include "data/folder.h"
#include "data/picture_file.h"
#include "data/sample_list.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise {

namespace fs = std::filesystem;

void check_takes_pictures(const Port& port, std::string_view picture) {
  if (!port.layout) {
    throw Error(code::input_mismatch,
                cat("the input `", port.name, "` has the shape ", port.shape,
                    ", so it cannot take ", picture),
                "give a .npy array in that shape");
  }
  if (!port.recipe) {
    throw Error(
        code::recipe_unknown,
        cat("the model does not say how pictures are prepared for its input `", port.name, "`"),
        "state what training used, with --color rgb|bgr|gray, --mean A[,B,C] and --std A[,B,C] (in "
        "0..255 units) and "
        "--resize stretch|letterbox|letterbox-top-left|center-crop:SHORT_SIDE; for most YOLO "
        "models that is "
        "--color rgb --mean 0 --std 255 --resize letterbox");
  }
}

SampleSet::SampleSet(const Model& model) {
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const Type& type = model.graph.type(model.graph.inputs[i]);
    feeds_.push_back(
        {model.description.inputs[i], type.is_real() ? Type::float32(type.shape) : type, {}});
  }
  if (feeds_.empty()) {
    throw Error(code::input_mismatch, "the model has no inputs", "export it with an input");
  }
}

SampleSet::SampleSet(const Model& model, std::span<const std::string> arguments, Reporter& reporter,
                     Items items, std::span<const RawFormat> conventions)
    : SampleSet(model) {
  for (size_t i = 0; i < conventions.size(); ++i) feeds_[i].format = conventions[i];
  for (std::string_view argument : arguments) {
    const std::span<Feed> feeds = feeds_for(argument);
    if (!is_list_file(argument)) {
      for (Feed& feed : feeds) add(feed, argument, reporter);
      continue;
    }
    const auto columns = read_sample_list(lists_.emplace_back(argument), feeds.size());
    for (size_t i = 0; i < feeds.size(); ++i) add_files(feeds[i], columns[i], false, reporter);
  }
  pair_up(model, items);
}

SampleSet::SampleSet(const Model& model, std::span<const RawFolder> folders, Reporter& reporter)
    : SampleSet(model) {
  for (size_t i = 0; i < feeds_.size(); ++i) add(feeds_[i], folders[i], reporter);
  pair_up(model, Items::grouped);
}

void SampleSet::pair_up(const Model& model, Items items) {
  const bool independent = model.description.batch() > 1;
  for (Feed& feed : feeds_) {
    if (items == Items::grouped || !independent) group(feed, independent);
    if (feed.samples.empty()) {
      throw Error(code::no_samples, cat("nothing is given for the input `", feed.port.name, "`"),
                  feeds_.size() == 1 ? "give a picture, a .npy array or a folder"
                                     : cat("give it as ", feed.port.name, "=PATH"));
    }
    if (feed.samples.size() != size()) {
      throw Error(
          code::input_mismatch,
          cat("the input `", feed.port.name, "` has ", counted(feed.samples.size(), "sample"),
              ", and `", feeds_[0].port.name, "` has ", size()),
          "give each input the same number");
    }
  }
}

std::span<SampleSet::Feed> SampleSet::feeds_for(std::string_view& argument) {
  std::vector<std::string_view> names;
  for (Feed& feed : feeds_) {
    if (argument.starts_with(cat(feed.port.name, "="))) {
      argument.remove_prefix(feed.port.name.size() + 1);
      return {&feed, 1};
    }
    names.emplace_back(feed.port.name);
  }
  std::error_code ignored;
  const bool exists = fs::exists(argument, ignored);
  if (feeds_.size() == 1 && (exists || argument.find('=') == std::string_view::npos)) return feeds_;
  if (exists && is_list_file(argument)) return feeds_;
  if (const std::optional<Path> npz = exists ? first_npz(argument) : std::nullopt) {
    // A lone array would otherwise feed every input.
    for (const Feed& feed : feeds_) read_array(*npz, feed.port.name, Naming::required);
    return feeds_;
  }
  throw Error(code::input_mismatch, cat("`", argument, "` does not name one of the model's inputs"),
              cat("write NAME=PATH; the inputs are: ", join(names)));
}

void SampleSet::add(Feed& feed, const Path& path, Reporter& reporter) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    throw Error(code::file_missing, cat("`", path, "` does not exist"), "check the path");
  }
  const bool folder = fs::is_directory(path, ignored);
  add_files(feed, folder ? sample_files(path, reporter) : std::vector{path}, folder, reporter);
}

void SampleSet::add_files(Feed& feed, std::span<const Path> files, bool from_folder,
                          Reporter& reporter) {
  bool warned = false;
  for (const Path& file : files) {
    if (add_frames(feed, file, from_folder, reporter)) continue;
    if (is_raw_file(file)) {
      if (!feed.format.pixels) feed.format.type = raw_type_for(feed.type.dtype, feed.port);
      const bool whole = is_whole_input(file, feed.format.type, feed.port);
      if (!std::exchange(warned, true)) warn_of_raw_range(file, feed.format, feed.port, reporter);
      feed.samples.push_back({{file, std::nullopt, 0, from_folder, whole, true}});
      continue;
    }
    if (!is_array_file(file)) {
      check_takes_pictures(feed.port, cat("the picture `", file, "`"));
      feed.samples.push_back({{file, std::nullopt, 0, from_folder, feed.port.items == 1}});
      continue;
    }
    // An array that fits only the model's own order of axes is not the vendor's.
    if (const auto& pixels = feed.format.pixels;
        pixels && (fits_port(file, as_pixels(feed.port, *pixels)) || !fits_port(file, feed.port))) {
      add_pixels(feed, file, from_folder);
      if (!std::exchange(warned, true)) warn_of_raw_range(file, feed.format, feed.port, reporter);
      continue;
    }
    const auto [stack, of_items] = read_stack(file, feed.port, feed.type.dtype);
    warned = warned || warn_of_range(stack, file, feed.port, reporter);
    const int64_t count = stack.shape()[0];
    for (int64_t i = 0; i < count; ++i) {
      feed.samples.push_back(
          {{file, count > 1 ? std::optional(stack) : std::nullopt, i, from_folder, !of_items}});
    }
  }
}

bool SampleSet::add_frames(Feed& feed, const Path& file, bool from_folder, Reporter& reporter) {
  if (is_frame_file(file) && !feed.port.camera) {
    throw Error(code::input_mismatch,
                cat("`", file, "` is named as a camera's frame, and the input `", feed.port.name,
                    "` takes none"),
                "describe it with --input-type and --frame-size");
  }
  if (feed.format.pixels && !is_frame_file(file)) return false;
  const std::optional<Frames> frames = read_frames(file, feed.port, feed.type.dtype);
  if (frames && frames->count() > feed.port.items && !is_array_file(file) && feed.samples.empty()) {
    const auto [channels, height, width] = feed.port.picture_size();
    const Camera& camera = frames->camera;
    const bool may_be_default = camera.width == width && camera.height == height;
    reporter.add({may_be_default ? Severity::warning : Severity::note,
                  std::string(code::tensor_inferred),
                  cat("reading `", file, "` as ", frames->count(), " frames of ", camera.width, "x",
                      camera.height),
                  {},
                  "if they have another size, state it with --frame-size"});
  }
  for (int64_t i = 0; frames && i < frames->count(); ++i) {
    feed.samples.push_back(
        {{file, frames->count() > 1 ? std::optional(frames->bytes) : std::nullopt, i, from_folder,
          feed.port.items == 1, false, false, frames->camera}});
  }
  return frames.has_value();
}

void SampleSet::add_pixels(Feed& feed, const Path& file, bool from_folder) {
  if (feed.format.pixels->is_unreadable) {
    throw Error(code::input_mismatch,
                cat("`", file, "` would hold YUV or packed pixels for `", feed.port.name,
                    "`, which Edgewise cannot turn back"),
                "give the pictures that it was made from");
  }
  const auto [stack, of_items] = read_stack(file, as_pixels(feed.port, *feed.format.pixels), {});
  const int64_t count = stack.shape()[0];
  for (int64_t i = 0; i < count; ++i) {
    feed.samples.push_back({{file, count > 1 ? std::optional(stack) : std::nullopt, i, from_folder,
                             !of_items, false, true}});
  }
}

void SampleSet::add(Feed& feed, const RawFolder& folder, Reporter& reporter) {
  feed.format = folder.format;
  const std::vector<RawFile> files = raw_files(folder, feed.port, reporter);
  if (files.empty()) return add(feed, folder.path, reporter);
  for (const auto& [path, whole] : files) {
    feed.samples.push_back({{path, std::nullopt, 0, true, whole, true}});
  }
  const Path& first = files.front().path;
  warn_of_raw_range(first, feed.format, feed.port, reporter);
}

void SampleSet::group(Feed& feed, bool independent) {
  const size_t count = feed.port.items;
  std::vector<std::vector<Item>> grouped;
  std::vector<Item> loose;
  for (std::vector<Item>& sample : feed.samples) {
    sample[0].whole ? grouped.push_back(std::move(sample)) : loose.push_back(sample[0]);
  }
  if (loose.size() % count != 0 && !independent) {
    throw Error(code::input_mismatch,
                cat("the input `", feed.port.name, "` takes ", feed.port.shape, ", which is ",
                    count, " views of ", feed.port.item_shape(), " at once, and ",
                    counted(loose.size(), "view"), " cannot be divided so"),
                cat("give arrays in the input's shape, or pictures in a multiple of ", count,
                    ", each sample's views in turn"));
  }
  for (size_t index = 0; index < loose.size(); ++index) {
    if (index % count == 0) grouped.emplace_back();
    grouped.back().push_back(loose[index]);
  }
  feed.samples = std::move(grouped);
}

std::vector<Path> SampleSet::paths(std::vector<Path> others) const {
  others.insert(others.end(), lists_.begin(), lists_.end());
  for (const Feed& feed : feeds_) {
    for (const std::vector<Item>& sample : feed.samples) {
      for (const Item& item : sample) {
        if (item.position == 0) others.push_back(item.path);
      }
    }
  }
  return others;
}

const Recipe* SampleSet::recipe_used(size_t input) const {
  const Feed& feed = feeds_[input];
  for (const std::vector<Item>& sample : feed.samples) {
    if (std::any_of(sample.begin(), sample.end(), [](const Item& item) {
          return item.raw || (is_array_file(item.path) && !item.camera);
        })) {
      return nullptr;
    }
  }
  return &*feed.port.recipe;
}

bool SampleSet::is_from_folders(size_t index) const {
  return std::all_of(feeds_.begin(), feeds_.end(),
                     [&](const Feed& feed) { return feed.samples[index].front().from_folder; });
}

Frames SampleSet::frame_of(const Feed& feed, const Item& item) {
  if (!item.stack) return read_frames(item.path, feed.port, feed.type.dtype).value();
  return {item.camera.value(), item.stack->item(item.position, item.stack->shape()[0])};
}

std::optional<Frames> SampleSet::frame(size_t index) const {
  const Item& item = feeds_.front().samples[index].front();
  return item.camera ? std::optional(frame_of(feeds_.front(), item)) : std::nullopt;
}

std::vector<std::string> SampleSet::stems() const {
  std::vector<Path> files;
  files.reserve(size());
  for (size_t index = 0; index < size(); ++index) files.push_back(path(index));
  return distinct_stems(files);
}

Tensor SampleSet::read(const Feed& feed, const Item& item, std::optional<Picture>& picture) {
  if (item.camera) {
    const Frames frames = frame_of(feed, item);
    picture = to_picture(frames.at(0));
    return preprocess(frames.at(0), feed.port, feed.type.dtype);
  }
  if (item.raw) return read_raw(item.path, feed.format, feed.port).converted(feed.type.dtype);
  if (item.pixels) {
    const RawPixels& pixels = *feed.format.pixels;
    const Tensor stack =
        item.stack ? *item.stack : read_stack(item.path, as_pixels(feed.port, pixels), {}).values;
    return from_pixels(stack.item(item.position, stack.shape()[0]), pixels, feed.port)
        .converted(feed.type.dtype);
  }
  if (is_array_file(item.path)) {
    const Tensor stack =
        item.stack ? *item.stack : read_stack(item.path, feed.port, feed.type.dtype).values;
    return stack.item(item.position, stack.shape()[0]);
  }
  return input_for(picture.emplace(read_picture(item.path)), feed.port, feed.type.dtype);
}

Sample SampleSet::load(size_t index) const {
  const std::vector<Item>& leading = feeds_.front().samples[index];
  const Item& first = leading.front();
  Sample sample{first.stack ? cat(first.path, "[", first.position, "]") : first.path.string(),
                {},
                std::nullopt,
                !first.whole && leading.size() == 1};
  for (const Feed& feed : feeds_) {
    std::optional<Picture> picture;
    std::vector<Tensor> parts;
    for (const Item& item : feed.samples[index]) parts.push_back(read(feed, item, picture));
    if (&feed == &feeds_.front() && parts.size() == 1 && picture) {
      sample.placement = place(picture->size(), feed.port);
      sample.picture = std::move(picture);
    }
    // Too few items of a batch are repeated to fill it.
    Tensor& input = sample.inputs.emplace_back(feed.type);
    const size_t size = parts[0].bytes().size();
    for (size_t at = 0; at < input.bytes().size(); at += size) {
      parts[at / size % parts.size()].bytes().copy(input.mutable_view().as<char>() + at, size);
    }
  }
  return sample;
}

void SampleSet::select(std::span<const size_t> indices) {
  for (Feed& feed : feeds_) {
    std::vector<std::vector<Item>> kept;
    for (const size_t index : indices) kept.push_back(feed.samples[index]);
    feed.samples = std::move(kept);
  }
}

SampleSet SampleSet::spread(size_t count) const {
  std::vector<size_t> indices(std::min(count, size()));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = i * size() / indices.size();
  SampleSet some = *this;
  some.select(indices);
  return some;
}

Tensor input_for(const Picture& picture, const Port& port, DType dtype) {
  if (!port.camera) return preprocess(Frame(picture), port, dtype);
  const Camera camera = port.camera->sized(picture.width, picture.height);
  return preprocess(Frame(camera, capture(picture, camera)), port, dtype);
}

std::vector<size_t> for_each_sample(
    const SampleSet& samples, int threads, std::string_view activity, Reporter& reporter,
    FunctionRef<void(size_t index, const Sample&, int thread)> visit) {
  const auto attempt = [&](size_t index, int thread) -> std::optional<Diagnostic> {
    std::optional<Sample> sample;
    try {
      sample = samples.load(index);
    } catch (const Error& error) {
      if (!samples.is_from_folders(index)) throw;
      return error.diagnostics().front();
    }
    visit(index, *sample, thread);
    return std::nullopt;
  };
  return for_each_readable(samples.size(), threads, activity, reporter, attempt);
}

std::vector<size_t> for_each_readable(
    size_t count, int threads, std::string_view activity, Reporter& reporter,
    FunctionRef<std::optional<Diagnostic>(size_t index, int thread)> attempt) {
  std::vector<std::optional<Diagnostic>> failures(count);
  std::mutex mutex;
  size_t done = 0;
  ThreadPool(threads).for_each(static_cast<int64_t>(count), [&](size_t index, int thread) {
    failures[index] = attempt(index, thread);
    const std::lock_guard lock(mutex);
    reporter.progress(activity, ++done, count);
  });

  std::vector<size_t> visited;
  for (size_t index = 0; index < count; ++index) {
    if (!failures[index]) visited.push_back(index);
  }
  if (visited.empty()) throw Error({*failures.front()});
  for (const std::optional<Diagnostic>& failure : failures) {
    if (failure) {
      reporter.warn(code::files_skipped, cat("skipping a sample: ", failure->message),
                    failure->help);
    }
  }
  return visited;
}

}  // namespace edgewise
