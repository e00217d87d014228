#include "data/samples.h"

#include <mutex>

#include "base/thread_pool.h"
#include "data/folder.h"
#include "data/picture_file.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// Gives the array as [samples, elements of one].
Tensor read_stack(const Path& path, const Port& port, const Type& type) {
  std::optional<Tensor> array;
  try {
    array = from_npy(read_file(path));
  } catch (const Invalid& cause) {
    throw Error(code::file_damaged, cat("cannot read the array `", path, "`: ", cause.what()),
                "save it again with numpy.save");
  }
  if (array->type().dtype != type.dtype) {
    throw Error(
        code::input_mismatch,
        cat("`", path, "` holds ", array->type().dtype, ", and the input `", port.name, "` takes ",
            port.dtype),
        "an array is the input as it is: preprocess it and save it in that type, or give pictures");
  }
  const Shape& shape = array->shape();
  const int rank = type.shape.rank();
  const auto without_first = [](const Shape& s) { return s.part(std::min(1, s.rank()), s.rank()); };
  const bool on_new_axis = shape.rank() == rank + 1 && without_first(shape) == type.shape;
  const bool on_batch_axis =
      shape.rank() == rank && without_first(shape) == without_first(type.shape);
  if (!(on_new_axis || on_batch_axis) || array->elements() == 0 ||
      array->elements() % type.elements() != 0) {
    throw Error(code::input_mismatch,
                cat("`", path, "` has the shape ", shape, ", and the input `", port.name,
                    "` takes ", type.shape),
                "save samples in the input's own axis order, stacked on the first axis");
  }
  return array->reshaped({array->elements() / type.elements(), type.elements()});
}

/// Whether the array's values span far more or far less than the recipe's, as when it has not been
/// normalized, or has been twice. Warns if so.
bool warn_of_range(const Tensor& array, const Path& path, const Port& port, Reporter& reporter) {
  if (!port.recipe || array.type().dtype != DType::float32) return false;
  const auto [low, high] =
      std::minmax_element(array.values<float>().begin(), array.values<float>().end());
  const auto [least, most] = port.recipe->range();
  const float ratio = (*high - *low) / (most - least);
  if (ratio == 0 || (ratio > 0.02F && ratio < 20)) return false;
  reporter.warn(code::input_range,
                cat("`", path, "` holds values from ", *low, " to ", *high,
                    ", but pictures become ", least, " to ", most, " for `", port.name, "`"),
                "an array is the input as it is: normalize it as the pictures would be");
  return true;
}

void check_takes_pictures(const Port& port, const Path& path) {
  if (!port.layout) {
    Shape one = port.shape;
    one[0] = 1;
    const bool batch_of_pictures = picture_layout(one).has_value();
    throw Error(code::input_mismatch,
                cat("the input `", port.name, "` has the shape ", port.shape,
                    ", so it cannot take the picture `", path, "`"),
                batch_of_pictures
                    ? "export the model with a batch of 1, or give a .npy array in that shape"
                    : "give a .npy array in that shape");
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

}  // namespace

SampleSet::SampleSet(const Model& model, std::span<const std::string> arguments,
                     Reporter& reporter) {
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const Type& type = model.graph.type(model.graph.inputs[i]);
    feeds_.push_back(
        {model.description.inputs[i], type.is_real() ? Type::float32(type.shape) : type, {}});
  }
  if (feeds_.empty()) {
    throw Error(code::input_mismatch, "the model has no inputs", "export it with an input");
  }
  for (std::string_view argument : arguments) {
    Feed& feed = feed_for(argument);
    add(feed, argument, reporter);
  }
  for (const Feed& feed : feeds_) {
    if (feed.items.empty()) {
      throw Error(code::no_samples, cat("nothing is given for the input `", feed.port.name, "`"),
                  feeds_.size() == 1 ? "give a picture, a .npy array or a folder"
                                     : cat("give it as ", feed.port.name, "=PATH"));
    }
    if (feed.items.size() != size()) {
      throw Error(code::input_mismatch,
                  cat("the input `", feed.port.name, "` has ", counted(feed.items.size(), "sample"),
                      ", and `", feeds_[0].port.name, "` has ", size()),
                  "give each input the same number");
    }
  }
}

SampleSet::Feed& SampleSet::feed_for(std::string_view& argument) {
  std::vector<std::string_view> names;
  for (Feed& feed : feeds_) {
    if (argument.starts_with(cat(feed.port.name, "="))) {
      argument.remove_prefix(feed.port.name.size() + 1);
      return feed;
    }
    names.emplace_back(feed.port.name);
  }
  std::error_code ignored;
  if (feeds_.size() == 1 &&
      (argument.find('=') == std::string_view::npos || fs::exists(argument, ignored))) {
    return feeds_[0];
  }
  throw Error(code::input_mismatch, cat("`", argument, "` does not name one of the model's inputs"),
              cat("write NAME=PATH; the inputs are: ", join(names)));
}

void SampleSet::add(Feed& feed, const Path& path, Reporter& reporter) {
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    throw Error(code::file_missing, cat("`", path, "` does not exist"), "check the path");
  }
  bool warned = false;
  const bool folder = fs::is_directory(path, ignored);
  for (const Path& file : folder ? sample_files(path, reporter) : std::vector{path}) {
    if (!is_array_file(file)) {
      check_takes_pictures(feed.port, file);
      feed.items.push_back({file, std::nullopt, 0, folder});
      continue;
    }
    const Tensor stack = read_stack(file, feed.port, feed.type);
    warned = warned || warn_of_range(stack, file, feed.port, reporter);
    const int64_t count = stack.shape()[0];
    for (int64_t i = 0; i < count; ++i) {
      feed.items.push_back({file, count > 1 ? std::optional(stack) : std::nullopt, i, folder});
    }
  }
}

std::vector<Path> SampleSet::paths(std::vector<Path> others) const {
  for (const Feed& feed : feeds_) {
    for (const Item& item : feed.items) {
      if (item.position == 0) others.push_back(item.path);
    }
  }
  return others;
}

const Recipe* SampleSet::recipe_used(size_t input) const {
  const Feed& feed = feeds_[input];
  const bool arrays = std::any_of(feed.items.begin(), feed.items.end(),
                                  [](const Item& item) { return is_array_file(item.path); });
  return arrays ? nullptr : &*feed.port.recipe;
}

bool SampleSet::is_from_folders(size_t index) const {
  return std::all_of(feeds_.begin(), feeds_.end(),
                     [&](const Feed& feed) { return feed.items[index].from_folder; });
}

Sample SampleSet::load(size_t index) const {
  const Item& first = feeds_.front().items[index];
  Sample sample{first.stack ? cat(first.path, "[", first.position, "]") : first.path.string(),
                {},
                std::nullopt};
  for (const Feed& feed : feeds_) {
    const Item& item = feed.items[index];
    if (is_array_file(item.path)) {
      const Tensor stack = item.stack ? *item.stack : read_stack(item.path, feed.port, feed.type);
      sample.inputs.emplace_back(
          feed.type, stack.bytes().substr(item.position * feed.type.bytes(), feed.type.bytes()));
    } else {
      Picture picture = read_picture(item.path);
      sample.inputs.push_back(preprocess(picture, feed.port).converted(feed.type.dtype));
      if (&item == &first) sample.picture = std::move(picture);
    }
  }
  return sample;
}

void SampleSet::select(std::span<const size_t> indices) {
  for (Feed& feed : feeds_) {
    std::vector<Item> kept;
    for (const size_t index : indices) kept.push_back(feed.items[index]);
    feed.items = std::move(kept);
  }
}

std::vector<size_t> for_each_sample(
    const SampleSet& samples, int threads, std::string_view activity, Reporter& reporter,
    FunctionRef<void(size_t index, const Sample&, int thread)> visit) {
  std::vector<std::optional<Diagnostic>> failures(samples.size());
  std::mutex mutex;
  size_t done = 0;
  ThreadPool(threads).for_each(static_cast<int64_t>(samples.size()), [&](size_t index, int thread) {
    std::optional<Sample> sample;
    try {
      sample = samples.load(index);
    } catch (const Error& error) {
      if (!samples.is_from_folders(index)) throw;
      failures[index] = error.diagnostics().front();
    }
    if (sample) visit(index, *sample, thread);
    const std::lock_guard lock(mutex);
    reporter.progress(activity, ++done, samples.size());
  });

  std::vector<size_t> visited;
  for (size_t index = 0; index < samples.size(); ++index) {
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
