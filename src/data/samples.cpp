#include "data/samples.h"

#include <mutex>
#include <utility>

#include "base/thread_pool.h"
#include "data/file_names.h"
#include "data/folder.h"
#include "data/sample_list.h"
#include "runtime/session.h"

namespace edgewise {

namespace fs = std::filesystem;

SampleSet::SampleSet(const Model& model) {
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const Type& type = model.graph.type(model.graph.inputs[i]);
    feeds_.emplace_back(model.description.inputs[i],
                        type.is_real() ? Type::float32(type.shape) : type);
  }
  if (feeds_.empty()) {
    throw Error("input-mismatch"_code, "the model has no inputs", "export it with an input");
  }
}

SampleSet::SampleSet(const Model& model, std::span<const std::string> arguments, Reporter& reporter,
                     Items items, std::span<const RawFormat> conventions, Trust trust)
    : SampleSet(model) {
  for (Feed& feed : feeds_) feed.trust = trust;
  for (size_t i = 0; i < conventions.size(); ++i) feeds_[i].format = conventions[i];
  for (std::string_view argument : arguments) {
    const std::span<Feed> feeds = feeds_for(argument);
    if (!is_list_file(argument)) {
      for (Feed& feed : feeds) feed.add(Path(argument), reporter);
      continue;
    }
    const auto columns = read_sample_list(lists_.emplace_back(argument), feeds.size());
    for (size_t i = 0; i < feeds.size(); ++i) feeds[i].add_files(columns[i], false, reporter);
  }
  pair_up(model, items);
}

SampleSet::SampleSet(const Model& model, std::span<const RawFolder> folders, Reporter& reporter)
    : SampleSet(model) {
  for (size_t i = 0; i < std::min(feeds_.size(), folders.size()); ++i) {
    feeds_[i].add(folders[i], reporter);
  }
  pair_up(model, Items::grouped);
}

void SampleSet::pair_up(const Model& model, Items items) {
  const bool independent = model.description.batch() > 1;
  for (Feed& feed : feeds_) {
    if (items == Items::grouped || !independent) feed.group(independent);
    if (feed.samples.empty() && feed.port.is_supplied()) feed.supply(size());
    if (feed.samples.empty()) {
      throw Error("no-samples"_code, cat("nothing is given for the input `", feed.port.name, "`"),
                  model.description.given_inputs() == 1
                      ? "give an image, a .npy array or a folder"
                      : cat("give it as ", feed.port.name, "=PATH"));
    }
    if (feed.samples.size() != size()) {
      throw Error(
          "input-mismatch"_code,
          cat("the input `", feed.port.name, "` has ", counted(feed.samples.size(), "sample"),
              ", and `", feeds_[0].port.name, "` has ", size()),
          "give each input the same number");
    }
  }
}

std::span<Feed> SampleSet::feeds_for(std::string_view& argument) {
  std::vector<std::string_view> names;
  for (Feed& feed : feeds_) {
    if (argument.starts_with(cat(feed.port.name, "="))) {
      argument.remove_prefix(feed.port.name.size() + 1);
      return {&feed, 1};
    }
    names.emplace_back(feed.port.name);
  }
  const bool exists = is_there(argument);
  const bool has_name = argument.find('=') != std::string_view::npos;
  if (!exists && !has_name) {
    throw Error("file-missing"_code, cat("`", argument, "` does not exist"), "check the path");
  }
  const std::span<Feed> needed(feeds_.begin(),
                               std::ranges::find_if(feeds_, &Port::is_supplied, &Feed::port));
  if (const std::optional<Path> npz =
          exists && feeds_.size() > 1 ? first_npz(argument) : std::nullopt) {
    const auto arrays = ArrayFile::all_in(*npz);
    if (std::ranges::all_of(
            names, [&](std::string_view name) { return arrays.contains(std::string(name)); })) {
      return feeds_;
    }
    // A lone array would otherwise feed every input.
    for (const Feed& feed : needed) {
      const ArrayFile named(*npz, feed.port.name,
                            needed.size() > 1 ? Naming::required : Naming::optional);
    }
    return needed;
  }
  if (exists && (needed.size() == 1 || is_list_file(argument))) return needed;
  throw Error("input-mismatch"_code,
              cat("`", argument, "` does not name one of the model's inputs"),
              cat("write NAME=PATH; the inputs are: ", join(names)));
}

std::vector<Path> SampleSet::paths(std::vector<Path> others) const {
  append(others, lists_);
  for (const Feed& feed : feeds_) {
    for (const std::vector<Feed::Item>& sample : feed.samples) {
      for (const auto& [source, position] : sample) {
        if (position == 0 && !feed.is_supplied()) others.push_back(source->path);
      }
    }
  }
  return others;
}

const Preprocessing* SampleSet::preprocessing_used(size_t input) const {
  const Feed& feed = feeds_[input];
  for (const std::vector<Feed::Item>& sample : feed.samples) {
    for (const Feed::Item& item : sample) {
      if (item.source->form >= Feed::Form::values) return nullptr;
    }
  }
  return &*feed.port.preprocessing;
}

bool SampleSet::is_from_folders(size_t index) const {
  return std::ranges::all_of(
      feeds_, [&](const Feed& feed) { return feed.samples[index].front().source->from_folder; });
}

std::optional<Frames> SampleSet::frame(size_t index) const {
  const Feed::Item& item = feeds_.front().samples[index].front();
  if (item.source->form != Feed::Form::frames) return std::nullopt;
  return feeds_.front().frame_of(item);
}

std::vector<std::string> SampleSet::stems() const {
  std::vector<Path> files;
  files.reserve(size());
  for (size_t index = 0; index < size(); ++index) files.push_back(path(index));
  return distinct_stems(files);
}

Sample SampleSet::load(size_t index) const {
  const std::vector<Feed::Item>& leading = feeds_.front().samples[index];
  Sample sample{leading[0].name(), {}, {}, !leading[0].source->whole && leading.size() == 1};
  if (const auto& sound = leading[0].source->sound) sample.time = sound->time(leading[0].position);
  for (const Feed& feed : feeds_) {
    std::optional<SampleImage> image;
    std::vector<Tensor> parts;
    for (const Feed::Item& item : feed.samples[index]) parts.push_back(feed.read(item, image));
    if (&feed == &feeds_.front() && parts.size() == 1 && image) {
      sample.placement = place(image->size(), feed.port_for(image->size()));
      sample.image = std::move(image);
    }
    if (feed.is_supplied() && !feed.port.state) {
      const Feed& first = feeds_.front();
      fill_measures(parts[0].mutable_view(), feed.port.measures,
                    sample.image ? first.port_for(sample.image->size()) : first.port,
                    sample.placement);
    }
    if (contains(feed.port.smaller_shapes, parts[0].shape())) {
      sample.inputs.push_back(parts[0]);
      continue;
    }
    if (parts[0].elements() == feed.type.elements()) {
      sample.inputs.push_back(parts[0].reshaped(feed.type.shape));
      continue;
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

void SampleSet::take_least_shapes() {
  for (Feed& feed : feeds_) feed.takes_least_shape = true;
}

bool SampleSet::begins_series(size_t index) const {
  const Feed::Item& item = feeds_.front().samples[index].front();
  return item.position == 0 && (item.source->count > 1 || item.source->sound);
}

std::vector<ConstView> SampleSet::without_state(const Sample& sample) const {
  std::vector<ConstView> views = views_of(sample.inputs);
  for (size_t index = 0; index < views.size(); ++index) {
    if (feeds_[index].port.state && feeds_[index].is_supplied()) views[index] = {};
  }
  return views;
}

void SampleSet::carry_state(const Program& program, int threads) {
  const Description& model = program.model().description;
  Session session(program, threads);
  std::vector<std::vector<Tensor>> states(feeds_.size());
  for (size_t index = 0; index < size(); ++index) {
    Sample sample = load(index);
    for (size_t input = 0; input < feeds_.size(); ++input) {
      const std::optional<std::string>& output = model.inputs[input].state;
      if (!output || !feeds_[input].is_supplied()) continue;
      if (index > 0 && !begins_series(index)) {
        sample.inputs[input] = Tensor(session.output(model.output_named(*output).value()));
      }
      states[input].push_back(sample.inputs[input]);
    }
    session.run(sample.inputs, true);
  }
  for (size_t input = 0; input < feeds_.size(); ++input) {
    if (!states[input].empty()) feeds_[input].supply(size(), std::move(states[input]));
  }
}

void SampleSet::select(std::span<const size_t> indices) {
  for (Feed& feed : feeds_) {
    std::vector<std::vector<Feed::Item>> kept;
    kept.reserve(indices.size());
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
  std::map<size_t, Diagnostic> failures;
  std::mutex mutex;
  size_t done = 0;
  ThreadPool(threads).for_each(static_cast<int64_t>(count), [&](size_t index, int thread) {
    std::optional<Diagnostic> failure = attempt(index, thread);
    const std::lock_guard lock(mutex);
    if (failure) failures.emplace(index, std::move(*failure));
    reporter.progress(activity, ++done, count);
  });

  std::vector<size_t> visited;
  for (size_t index = 0; index < count; ++index) {
    if (!failures.contains(index)) visited.push_back(index);
  }
  if (visited.empty()) throw Error({failures.at(0)});
  for (const auto& [index, failure] : failures) {
    reporter.warn("files-skipped"_code, cat("skipping a sample: ", failure.message), failure.help);
  }
  return visited;
}

}  // namespace edgewise
