#pragma once

#include "flow/recipe_flags.h"
#include "formats/archive/archive.h"
#include "formats/file_kind.h"

namespace edgewise {

/// What every verb needs to open a model.
struct ModelOptions {
  Path file;
  std::vector<std::string> tensor_shapes;  ///< Each `NAME=[1,3,H,W]`.
  RecipeFlags recipe;
  std::optional<Path> class_names;
  bool cut = true;
};

/// A model, an archive or a compiled model, with the flags applied. A source model is parsed on the
/// way.
class ModelFile {
 public:
  ModelFile(const ModelOptions& options, Reporter& reporter);

  FileKind kind() const { return kind_; }
  const Description& description() const { return contents_.description; }
  Stage last_stage() const { return contents_.graphs.rbegin()->first; }

  /// Makes the stage if that needs no calibration, and otherwise throws.
  Model at(Stage stage) const;

  /// For a verb that makes a later stage. Throws for a compiled model, which keeps no earlier ones.
  Archive& archive();

 private:
  void parse(const InputShapes& shapes, bool cut, Reporter& reporter);
  Graph source_graph() const;
  [[noreturn]] void fail_compiled(Stage wanted) const;

  Path path_;
  FileKind kind_;
  Archive contents_;
};

/// The files that opening a model reads.
std::vector<Path> input_paths(const ModelOptions& options);

}  // namespace edgewise
