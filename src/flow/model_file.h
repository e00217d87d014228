#pragma once

#include "flow/camera_flags.h"
#include "flow/parse_flags.h"
#include "flow/recipe_flags.h"
#include "formats/archive/archive.h"
#include "formats/file_kind.h"
#include "targets/fit.h"

namespace edgewise {

/// The flags that say where a model is to run.
struct TargetFlags {
  std::optional<Target> target;
  FitOptions fit;
  bool calibrates = false;  ///< Samples are given, so a model need not keep its own scales.
};

/// What every verb needs to open a model.
struct ModelOptions {
  Path file;
  ParseFlags parse;
  RecipeFlags recipe;
  CameraFlags camera;
  TargetFlags device;
  std::optional<Path> class_names;
  std::vector<Path> plugins;
};

InputShapes shapes_of(const Description& description);

/// Applies the flags for preprocessing, frames and class names. `calibrated` says that scales were
/// chosen for the preprocessing that the description has.
void apply_flags(Description& description, const ModelOptions& options, bool calibrated,
                 Reporter& reporter);

/// A model, an archive or a compiled model, with the flags applied.
class ModelFile {
 public:
  /// Leaves out the stages after `last_needed`, and throws if that leaves none.
  /// `describe` may state what a config file says, before the flags do.
  ModelFile(const ModelOptions& options, Reporter& reporter, Stage last_needed = Stage::compiled,
            FunctionRef<void(Description&)> describe = {});

  FileKind kind() const { return kind_; }
  const Description& description() const { return contents_.description; }
  Stage first_stage() const { return contents_.graphs.begin()->first; }
  Stage last_stage() const { return contents_.graphs.rbegin()->first; }

  /// Makes the stage if that needs no calibration, and otherwise throws.
  Model at(Stage stage) const;
  /// The same, but no stage is kept, so that the caller alone holds the weights.
  Model release(Stage stage);

  /// Null unless the target is an NPU. The optimized stage is then made from it.
  const std::optional<Fitted>& fit() const { return fit_; }
  Fitted fit_to(const Target& target, const TargetFlags& flags) const;
  /// The float model with the segments that it has on the target.
  Model placed() const;

  void forget_after(Stage stage);

  /// Adds the quantized stage if the model came with scales, and says whether it did.
  bool adopt_own_scales(Reporter& reporter);

  const SourceFiles& source() const { return contents_.source; }

  /// For a verb that adds stages to a source model or an archive.
  Archive& archive() { return contents_; }

  /// The files that opening it has read.
  const std::vector<Path>& paths() const { return paths_; }

 private:
  void parse(const InputShapes& shapes, const ParseFlags& flags, Reporter& reporter);
  /// From the source that an archive holds. What was said of its inputs and classes stays.
  void cut_again(ParseFlags flags, Reporter& reporter);
  void apply_to_parsed(const ParseFlags& flags, Reporter& reporter);
  void apply_target(const TargetFlags& flags, Stage last_needed, Reporter& reporter);
  Graph source_graph() const;
  const Graph& placed_graph() const;

  Path path_;
  std::vector<Path> paths_;
  FileKind kind_;
  Archive contents_;
  std::optional<Fitted> fit_;
};

}  // namespace edgewise
