#pragma once

#include "formats/onnx/export.h"
#include "targets/manifest.h"
#include "targets/piece_samples.h"
#include "targets/scales.h"

namespace edgewise {

struct BundleOptions {
  Target target;

  const SourceFiles* source = nullptr;
  const SampleSet* samples = nullptr;  ///< All of them can be read.
  const UserConfig* config = nullptr;  ///< If the user has given one for this vendor.
  std::span<const PrecisionRequest> precisions =
      {};                          ///< For parts of nodes. They win over the configs.
  const Scales* scales = nullptr;  ///< Unless the model is quantized itself, or has no samples.
  int threads = 1;
  bool takes_tensors = false;  ///< The chip is to take no input as pixels.
};

/// The folder that goes to a vendor's compiler. `Vendor::pack` adds what that vendor needs; the
/// host segments, the manifest and the README are the same for all.
class Bundle {
 public:
  /// `model` fits the target, and is quantized if its compiler takes integers.
  Bundle(Model model, BundleOptions options, EarlierBundle earlier, OutputFiles& files);

  const BundleOptions& options() const { return options_; }
  const Description& description() const { return description_; }
  /// The names of the tensors that `Strip::head` counts.
  const std::vector<std::string>& heads() const { return chain_.heads; }
  std::vector<Piece*> npu_pieces();
  /// Null unless the user has said in which form that image comes.
  const Camera* camera_for(const DeviceImage& image) const;

  /// `name` is relative to the bundle, and never made of a name from the user's model.
  void add(const std::string& name, std::string_view bytes);
  void stream(const std::string& name, FunctionRef<void(Sink)> write);
  /// Writes the piece's file, and beside it our weights and ranges. Gives `OnnxFile::nodes`.
  std::multimap<std::string, std::string> add_onnx(Piece& piece, int64_t opset);

  /// How often `for_each_sample` calls: for each item of each sample. 0 without --calib.
  size_t sample_count(const Piece& piece) const;
  /// Gives the inputs of the piece's file in order, running the pieces before it where need be.
  void for_each_sample(const Piece& piece,
                       FunctionRef<void(size_t index, std::span<const Tensor>)> visit) const;

  /// Says that what the chip does to this piece's outputs leaves the last host segments nothing to
  /// do, or nothing right: its own boxes or the manifest's decoder take their place. Those that the
  /// images in `device_io` replace are found without being told.
  void replace_tail(Piece& piece);
  /// Whether only host pieces follow, and this one gives all the heads.
  bool ends_in_heads(const Piece& piece) const;

  /// Markdown for the README: how to compile the bundle, and how to feed the result.
  std::string instructions;

  /// Adds the segments, with all that their compiler needs.
  void pack(Reporter& reporter);
  /// Once it is packed: the model's inputs as the chip will see them.
  std::vector<Tensor> as_seen(std::vector<Tensor> inputs) const;
  /// Adds the samples on which a build is measured, and what our model of the chip gives for them.
  void hold_out(std::span<const std::vector<Tensor>> samples, const Fidelity& estimate);
  /// Adds the manifest. Files appear when the OutputFiles are committed.
  void finish();

 private:
  void add_runtime_file(Piece& piece, Reporter& reporter);
  void add_self_test();
  void replace_leads();
  bool takes_integers() const { return options_.target.chip->intake == Intake::integers; }
  void warn_of_gaps(Reporter& reporter);
  void warn_of_other_formats(Reporter& reporter);

  BundleOptions options_;
  Description description_;
  std::vector<Type> input_types_;
  Chain chain_;
  OutputFiles& files_;
  EarlierBundle earlier_;
  std::vector<std::string> names_;
  Checksums checksums_;
  std::optional<PieceSamples> samples_;
  std::optional<Fidelity> estimate_;
};

/// The pixels, 0..255 as float32 in the same shape, that `image` normalizes to `tensor`, whose
/// channels lie as `layout` says.
Tensor pixels_of(const Tensor& tensor, Layout layout, const DeviceImage& image);

}  // namespace edgewise
