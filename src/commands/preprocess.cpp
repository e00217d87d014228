#include "commands/preprocess.h"

#include <unistd.h>

#include <mutex>

#include "data/file_names.h"
#include "data/folder.h"
#include "data/image_file.h"
#include "data/sample_list.h"
#include "data/samples.h"
#include "kernels/pixel/frame_reader.h"
#include "output/output_files.h"

namespace edgewise {
namespace {

/// Collects the samples' files. It may be called from several threads.
class Writer {
 public:
  Writer(const PreprocessOptions& options, const std::vector<Path>& inputs,
         std::vector<std::string> stems)
      : options_(options), files_(inputs), stems_(std::move(stems)), samples_(stems_.size()) {
    files_.claim(options.output, Product::inputs);
  }

  void add(size_t index, const std::string& name, const Tensor& values) {
    const Tensor reals = values.converted(DType::float32);
    const std::span<const float> all = reals.values<float>();
    const auto [low, high] = std::minmax_element(all.begin(), all.end());
    samples_[index] = {name, values.shape(), values.type().dtype, all.empty() ? 0 : *low,
                       all.empty() ? 0 : *high};
    add_beside(index, "", values);
  }

  /// What is not the sample itself goes into a folder of its own.
  void add_beside(size_t index, const Path& folder, const Tensor& values) {
    const bool is_npy = options_.format.value_or(SampleFormat::npy) == SampleFormat::npy;
    const std::lock_guard lock(mutex_);
    files_.add(options_.output / folder / cat(stems_[index], is_npy ? ".npy" : ".bin"),
               is_npy ? to_npy(values.view()) : values.bytes());
  }

  /// Beside the folder, where a tool that reads the folder does not take it for a sample.
  void add_preview(const Image& image, Reporter& reporter) {
    Path folder = absolute(options_.output).lexically_normal();
    if (!folder.has_filename()) folder = folder.parent_path();
    if (exists(folder) && access(folder.parent_path().c_str(), W_OK) != 0) {
      reporter.note("cannot-write"_code,
                    cat("no preview is written, since `", folder.parent_path(), "` is read-only"));
      return;
    }
    files_.add(proximate(folder += ".preview.png"), to_png(image));
  }

  PreprocessResult finish(Reporter& reporter) {
    PreprocessResult result{{}, files_.commit(reporter)};
    std::sort(result.files.begin(), result.files.end());
    for (std::optional<PreparedSample>& sample : samples_) {
      if (sample) result.samples.push_back(std::move(*sample));
    }
    return result;
  }

 private:
  const PreprocessOptions& options_;
  OutputFiles files_;
  std::vector<std::string> stems_;
  std::vector<std::optional<PreparedSample>> samples_;
  std::mutex mutex_;
};

PreprocessResult apply_preprocessing(const PreprocessOptions& options, Reporter& reporter) {
  const ModelFile file(options.model, reporter);
  const Model model = file.at(file.first_stage());
  const SampleSet samples(model, options.paths, reporter);
  const std::vector<Port>& ports = model.description.inputs;
  const bool as_frames = options.format == SampleFormat::frames;
  if (as_frames && (ports.size() > 1 || !ports[0].camera || ports[0].items > 1)) {
    throw Error("usage"_code, "--format frames is for a model whose one input takes a frame",
                "set the frame format with --input-type");
  }
  Writer writer(options, samples.paths(file.paths()), samples.stems());
  const auto write = [&](size_t index, const Sample& sample, int /*thread*/) {
    if (!as_frames) writer.add(index, sample.name, sample.inputs[0]);
    for (size_t i = 1; i < ports.size(); ++i) {
      writer.add_beside(index, file_name_from(ports[i].name), sample.inputs[i]);
    }
    if (!as_frames) return;
    const std::string frame = capture(seen_in(sample.inputs[0], ports[0]), *ports[0].camera);
    writer.add(index, sample.name, Tensor({DType::uint8, {std::ssize(frame)}, {}}, frame));
  };
  const size_t first =
      for_each_sample(samples, options.threads, "preparing", reporter, write).front();
  if (ports[0].preprocessing) {
    writer.add_preview(seen_in(samples.load(first).inputs[0], ports[0]), reporter);
  }
  return writer.finish(reporter);
}

struct Sources {
  std::vector<Path> files;
  std::vector<bool> from_folder;

  void add(const Path& path, Reporter& reporter) {
    const bool names_folder = is_folder(path);
    std::vector found{path};
    if (names_folder) found = sample_files(path, reporter);
    if (is_list_file(path)) found = read_sample_list(path, 1).front();
    append(files, found);
    from_folder.resize(files.size(), names_folder);
  }
};

transform::Chain chain_of(const PreprocessOptions& options, Reporter& reporter) {
  if (options.model.preprocessing.any() || options.model.camera.any() ||
      options.model.class_names || !options.model.parse.tensor_shapes.empty() ||
      options.format == SampleFormat::frames) {
    throw Error("usage"_code, "a chain does all the preprocessing, so a model's flags do not apply",
                "give either transformers, or a model with --color, --mean and the like");
  }
  transform::Chain chain;
  chain.reading = options.reading;
  if (options.chain) chain.add_file(*options.chain);
  for (const std::string& text : options.transformers) chain.add(text);
  if (!chain.reading) {
    reporter.note("recipe-defaults"_code, "assuming --read-mode opencv: images are BGR in 0..255",
                  "skimage gives RGB in 0..1, and pillow RGB in 0..255");
  }
  return chain;
}

PreprocessResult apply_chain(const PreprocessOptions& options, Reporter& reporter) {
  const transform::Chain chain = chain_of(options, reporter);
  Sources sources;
  if (!options.model.file.empty()) sources.add(options.model.file, reporter);
  for (const std::string& path : options.paths) sources.add(path, reporter);
  const std::vector<Path>& files = sources.files;
  if (files.empty()) throw Error("no-samples"_code, "no images are given", "name a folder");
  std::vector<Path> inputs = files;
  if (options.chain) inputs.push_back(*options.chain);
  Writer writer(options, inputs, distinct_stems(files));
  const auto read = [&](size_t index) {
    return is_array_file(files[index]) ? read_array(files[index])
                                       : chain.read(read_image(files[index]));
  };
  const auto write = [&](size_t index, int /*thread*/) -> std::optional<Diagnostic> {
    try {
      const auto [values, info] = chain.apply(read(index), files[index]);
      writer.add(index, files[index], values);
      if (info) writer.add_beside(index, "im_info", *info);
      return std::nullopt;
    } catch (const Error& error) {
      const Diagnostic& cause = error.diagnostics().front();
      if (!sources.from_folder[index] || cause.code == "transform-invalid"_code ||
          cause.code == "cannot-write"_code) {
        throw;
      }
      return cause;
    }
  };
  const size_t first =
      for_each_readable(files.size(), options.threads, "preparing", reporter, write).front();
  if (const auto image = chain.preview(read(first))) writer.add_preview(*image, reporter);
  return writer.finish(reporter);
}

}  // namespace

PreprocessResult preprocess_images(const PreprocessOptions& options, Reporter& reporter) {
  if (options.chain || !options.transformers.empty()) return apply_chain(options, reporter);
  if (options.model.file.empty() || options.paths.empty() || options.reading) {
    throw Error(
        "usage"_code, "give a model and images, or images and a chain",
        "write `preprocess MODEL DIR -o OUT`, or `preprocess DIR --transform CALLS -o OUT`");
  }
  return apply_preprocessing(options, reporter);
}

}  // namespace edgewise
