#pragma once

#include "cut/parse_flags.h"
#include "data/preprocessing_flags.h"
#include "formats/archive/archive.h"
#include "formats/file_kind.h"
#include "pipeline/camera_flags.h"
#include "pipeline/choices.h"

namespace edgewise {

/// The flags that say where a model is to run.
struct TargetFlags {
  std::optional<Target> target;
  FitOptions fit;
  bool calibrates = false;  ///< Samples are given, so a model need not keep its own scales.
};

/// What a verb does with a model, where that decides how it is opened.
enum class Purpose {
  reading,
  running,    ///< An archive's last graph is enough.
  building,   ///< An archive's choices hold, and its stages may be made again.
  diagnosing  ///< Preprocessing that does not suit the scales is to be found out, not refused.
};

/// What every verb needs to open a model.
struct ModelOptions {
  Path file;
  ParseFlags parse;
  PreprocessingFlags preprocessing;
  Audio audio;
  CameraFlags camera;
  TargetFlags device;
  std::optional<Path> class_names;
  std::vector<Path> plugins;
  Purpose purpose = Purpose::reading;
  bool winograd = true;       ///< For a float model that is compiled.
  bool may_run_code = false;  ///< The user has named the file, so it may be a checkpoint.
};

/// The options for a verb that runs this stage, or by default the fastest form of the last.
ModelOptions to_run(ModelOptions options, std::optional<Stage> stage = {});

/// What gives a model with that description from its source.
GivenInputs inputs_of(const Description& description);

/// Applies the flags for preprocessing, frames and class names.
void apply_flags(Description& description, const ModelOptions& options, Reporter& reporter);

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
  /// The last, but never in the emulator, whose bits the runtime gives far sooner.
  Stage default_stage() const {
    return last_stage() == Stage::quantized ? Stage::compiled : last_stage();
  }

  /// A graph of its last stage, for the CPU runtime.
  Graph compiled(Graph graph) const;

  /// The flags, with what an archive's choices add to them.
  const TargetFlags& device() const { return device_; }
  /// Whether its stages were made for that target and placement.
  bool is_made_for_device() const { return is_made_for_device_; }
  Choices& choices() { return choices_; }
  const Choices& choices() const { return choices_; }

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

  /// At the first stage.
  const std::vector<Model>& smaller() const { return contents_.smaller; }
  const SourceFiles& source() const { return contents_.source; }

  /// For a verb that adds stages to a source model or an archive.
  Archive& archive() { return contents_; }
  void write_as_archive(Sink sink);

  /// The files that opening it has read.
  const std::vector<Path>& paths() const { return paths_; }

 private:
  void parse(const GivenInputs& given, std::span<const InputShapes> smaller,
             const ParseFlags& flags, Reporter& reporter);
  void read_source_model(const ModelFormat& format, std::string bytes, const ParseFlags& flags,
                         Reporter& reporter);
  /// From the source that an archive holds. What was said of its inputs and classes stays.
  void cut_again(ParseFlags flags, Reporter& reporter);
  void check_inputs(const ParseFlags& flags) const;
  void apply_to_parsed(const ParseFlags& flags, Reporter& reporter);
  void read(const ModelOptions& options, Stage last_needed, Reporter& reporter);
  void check_scales(std::span<const Port> undescribed, Purpose purpose, Stage last_needed,
                    Reporter& reporter);
  void settle_choices(Purpose purpose, Reporter& reporter);
  void apply_target(Stage last_needed, Reporter& reporter);
  Graph source_graph() const;
  const Graph& placed_graph() const;

  Path path_;
  std::vector<Path> paths_;
  FileKind kind_ = FileKind::source;
  Archive contents_;
  Choices choices_;
  TargetFlags device_;
  bool winograd_;
  bool is_made_for_device_ = true;
  std::optional<Fitted> fit_;
};

}  // namespace edgewise
