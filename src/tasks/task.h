#pragma once

#include "base/table.h"
#include "cut/cut.h"
#include "cut/parse_flags.h"
#include "data/dumps/dump_reading.h"
#include "formats/archive/archive.h"
#include "quantize/judge.h"
#include "quantize/quantizer.h"
#include "tasks/scale_probe.h"
#include "tasks/scoreboard.h"

namespace edgewise {

/// Where a table of candidates has their scores: in the columns from `first` to before `end`.
struct ScoreColumns {
  int64_t count, step, first, end;
};

using Metadata = std::map<std::string, std::string>;

/// How a model's results agree with the float model's, which stand in for labels.
struct Drift {
  double agreement = 0;  ///< The task's metric, in percent.
  size_t samples = 0;
  size_t results = 0;  ///< As `found_again` counts them.
  size_t found_again = 0;
};

/// All that the toolchain does with one kind of decoder. A Description that it is given has such a
/// decoder. This class itself stands for a model with none, whose results are its outputs.
class Task {
 public:
  virtual ~Task() = default;

  std::string_view metric;  ///< For people: "mAP". Empty if it reads no labels.
  Fit usual_fit = Fit::letterbox;
  std::string_view name;          ///< For --task. Empty if the graph always shows it.
  std::string_view needs;         ///< What --task looks for.
  bool finds_own_labels = false;  ///< Beside the images, without --labels.
  DriftLimit tolerance{0.2, 0.4};

  // Recognition, of any model.
  /// What --decoder may name, and those of them whose shapes the model's outputs have.
  virtual std::vector<std::string> families() const { return {}; }
  virtual std::vector<std::string> families_that_fit(const Model&) const { return {}; }
  /// Whether a file's metadata says what --task would.
  virtual bool is_stated_in(const Metadata&) const { return false; }
  /// Among the outputs that the decoders so far have left. It may drop outputs that serve only for
  /// training.
  virtual std::optional<Recognition> recognise(Model&, const ParseFlags&, Reporter&) const {
    return {};
  }
  /// Follows --decoder for a file whose cut is fixed.
  virtual void attach(Archive&, const ParseFlags&, const Path&, Reporter&) const {}
  /// For a model with no decoder, whose class names may show what it is.
  virtual void recognise_by_names(Description&) const {}

  // Once it is recognised.
  virtual void adopt(const Metadata&, Description&, Reporter&) const {}
  virtual std::vector<std::string> class_names_in(const Path& file, const Description& model) const;

  // Errors, without labels.
  virtual Judge judge(const Model& model) const { return Judge(model); }
  /// If the float model's findings show that the samples are not scaled as in training.
  virtual std::optional<Error> scale_fault(ScaleProbe&, Use, Reporter&) const { return {}; }
  /// How far two results say the same, from 0 to 1.
  virtual double agreement(const Findings&, const Findings&) const { return 0; }
  /// How sure a model seems, from its results for an image, for that mirrored, and for another.
  virtual double confidence(const Findings& own, const Findings& mirrored,
                            const Findings* other) const;
  /// How many results the first has, and how many of those the second has too.
  virtual std::pair<size_t, size_t> found_again(const Findings&, const Findings&) const {
    return {};
  }
  virtual std::optional<ScoreColumns> score_columns(const Description&,
                                                    const Shape& /*output*/) const {
    return {};
  }

  // Labels and metrics, for a task with a `metric`.
  virtual Truths read_labels(const ImageSet&, const LabelPaths&, const Description&,
                             Reporter&) const {
    return {};
  }
  /// Throws an Error if --label-offset cannot be right.
  virtual void check_label_offset(int32_t offset, std::span<const Truth>, const Description&) const;
  /// For all that `truths` can score; without any, for the main metric alone.
  virtual std::unique_ptr<Scoreboard> scoreboard(const Description&, std::span<const Truth>,
                                                 Reporter&) const;
  /// What the metric is for a model that guesses.
  virtual double chance(const Description&) const { return 0; }
  /// Adds what `eval` decodes with by default.
  virtual DecodeOptions scoring(DecodeOptions flags) const { return flags; }
  /// The float model's results as labels. The first metric against those is the agreement.
  virtual Truth as_truth(const Findings&) const;
  /// What follows "the model": "finds 98.7% of float's objects".
  virtual std::string in_words(const Drift&) const;

  // Decoding.
  /// Throws an Error for a flag that the model has no use for.
  virtual DecodeOptions decoding(DecodeOptions flags, const Description&) const;
  /// Says what `run` does to the outputs unasked.
  virtual void note_decoding(const Description&, Reporter&) const {}
  /// Says what each of the graph's heads holds, so that it can be found among dumps.
  virtual void describe_heads(const Description&, std::span<Wanted>) const {}
  virtual Findings decode_dumps(const Dumps& dumps, std::span<const Wanted> wanted,
                                const Description& model, const DecodeOptions& options,
                                const std::optional<Placement>& placement,
                                Reporter& reporter) const;

  // Output.
  /// For `inspect --json`, and in words.
  virtual Document describe(const Description&) const { return {}; }
  virtual std::string summary(const Description&) const { return {}; }
  virtual Table table(const std::string& sample, const Findings&, const Description&) const;

 protected:
  static void refuse_flag(bool is_given, const char* flag, const char* why);
  bool is_asked(const ParseFlags& flags) const { return contains(flags.tasks, name); }
  /// Throws an Error if there are none.
  static const Path& given_labels(const LabelPaths& paths, std::string_view wanted);
};

}  // namespace edgewise
