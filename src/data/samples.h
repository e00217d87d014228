#pragma once

#include "base/files.h"
#include "base/function_ref.h"
#include "data/feed.h"
#include "ir/model.h"

namespace edgewise {

class Program;

/// One value for each of a model's inputs.
struct Sample {
  std::string name;
  std::vector<Tensor> inputs;
  std::optional<SampleImage> image;  ///< Behind the first input, if it came from one.
  bool one_item = false;             ///< Of a batch. The inputs hold it again in every other place.
  std::optional<Placement> placement = {};  ///< Of the image.
  std::optional<double> time = {};          ///< In its sound, in seconds.
};

/// What becomes of views or batch items that are given one by one.
enum class Items { grouped, alone_if_independent };

/// Samples that are read only when asked for.
class SampleSet {
 public:
  /// Each argument is `PATH`, or `NAME=PATH` where the model has several inputs. A path is a
  /// image, an array of one or more samples, a raw file, frames of the input's camera, or a
  /// folder or a list of those. A .npz file or a list may feed all the inputs. Arrays and raw files
  /// are the input as it is, unless a vendor's convention for it has pixels.
  SampleSet(const Model& model, std::span<const std::string> arguments, Reporter& reporter,
            Items items = Items::grouped, std::span<const RawFormat> conventions = {},
            Trust trust = Trust::no);
  /// A folder for each of the model's inputs, in their order.
  SampleSet(const Model& model, std::span<const RawFolder> folders, Reporter& reporter);

  size_t size() const { return feeds_.front().samples.size(); }
  /// The file behind the first input.
  const Path& path(size_t index) const {
    return feeds_.front().samples[index].front().source->path;
  }
  /// All its files, after `others`.
  std::vector<Path> paths(std::vector<Path> others) const;
  /// Null unless that input is fed with images alone.
  const Preprocessing* preprocessing_used(size_t input) const;

  /// Whether the sample's files were all found in folders, and none was asked for by name.
  bool is_from_folders(size_t index) const;

  /// Safe to call from several threads.
  Sample load(size_t index) const;

  /// Those that hold the frame behind the first input, and no other. Null for anything else.
  std::optional<Frames> frame(size_t index) const;
  /// A different name for each sample's own files.
  std::vector<std::string> stems() const;

  /// From now on, each sample has the smallest of the model's shapes that holds it.
  void take_least_shapes();
  /// Whether it is the first of a file that holds several.
  bool begins_series(size_t index) const;
  /// Runs the samples in order, and gives each the state that those before it leave.
  void carry_state(const Program& program, int threads);
  /// Without the states that are not given, for a session that carries its own.
  std::vector<ConstView> without_state(const Sample& sample) const;

  /// Keeps only the samples at these indices.
  void select(std::span<const size_t> indices);
  /// At most `count` of them, evenly spaced.
  SampleSet spread(size_t count) const;

  /// One for each input.
  std::span<Feed> feeds() { return feeds_; }

 private:
  explicit SampleSet(const Model& model);
  void pair_up(const Model& model, Items items);
  /// One, or all for a path that holds all the inputs.
  std::span<Feed> feeds_for(std::string_view& argument);

  std::vector<Feed> feeds_;
  std::vector<Path> lists_;
};

/// Calls `attempt` for each index on `threads` threads. It gives null, or why that sample is
/// skipped. Returns the indices of the others, and throws if there are none.
std::vector<size_t> for_each_readable(
    size_t count, int threads, std::string_view activity, Reporter& reporter,
    FunctionRef<std::optional<Diagnostic>(size_t index, int thread)> attempt);

/// Loads and visits all samples on `threads` threads, showing progress as `activity`. A folder's
/// file that cannot be read is named in a warning and skipped, unless no other is left. Returns the
/// indices that were visited.
std::vector<size_t> for_each_sample(
    const SampleSet& samples, int threads, std::string_view activity, Reporter& reporter,
    FunctionRef<void(size_t index, const Sample&, int thread)> visit);

}  // namespace edgewise
