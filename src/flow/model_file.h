#pragma once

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
};

/// What every verb needs to open a model.
struct ModelOptions {
  Path file;
  ParseFlags parse;
  RecipeFlags recipe;
  TargetFlags device;
  std::optional<Path> class_names;
};

/// A model, an archive or a compiled model, with the flags applied.
class ModelFile {
 public:
  /// Leaves out the stages after `last_needed`, and throws if that leaves none.
  ModelFile(const ModelOptions& options, Reporter& reporter, Stage last_needed = Stage::compiled);

  FileKind kind() const { return kind_; }
  const Description& description() const { return contents_.description; }
  Stage first_stage() const { return contents_.graphs.begin()->first; }
  Stage last_stage() const { return contents_.graphs.rbegin()->first; }

  /// Makes the stage if that needs no calibration, and otherwise throws.
  Model at(Stage stage) const;

  /// Adds the quantized stage if the model came with scales, and says whether it did.
  bool adopt_own_scales(Reporter& reporter);

  const SourceFiles& source() const { return contents_.source; }

  /// For a verb that adds stages to a source model or an archive.
  Archive& archive() { return contents_; }

  /// The files that opening it has read.
  const std::vector<Path>& paths() const { return paths_; }

 private:
  void parse(const InputShapes& shapes, const ParseFlags& flags, Reporter& reporter);
  void apply_to_parsed(const ParseFlags& flags, Reporter& reporter);
  Graph source_graph() const;

  Path path_;
  std::vector<Path> paths_;
  FileKind kind_;
  Archive contents_;
};

}  // namespace edgewise
