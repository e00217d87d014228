#pragma once

#include "tasks/task.h"

namespace edgewise {

/// Boxes, with any masks, keypoints or angles.
struct Detecting final : Task {
  Detecting() {
    metric = "mAP";
    finds_own_labels = true;
    tolerance = {6, 25};
  }

  // In recognition.cpp.
  std::vector<std::string> families() const override;
  std::vector<std::string> families_that_fit(const Model&) const override;
  std::optional<Recognition> recognise(Model&, const ParseFlags&, Reporter&) const override;
  void attach(Archive&, const ParseFlags&, const Path&, Reporter&) const override;

  // In errors.cpp and head_errors.cpp.
  Judge judge(const Model&) const override;
  std::optional<Error> scale_fault(ScaleProbe&, Use, Reporter&) const override;
  double agreement(const Findings&, const Findings&) const override;
  std::pair<size_t, size_t> found_again(const Findings&, const Findings&) const override;
  std::optional<ScoreColumns> score_columns(const Description&, const Shape&) const override;

  // In scoring.cpp.
  Truths read_labels(const ImageSet&, const LabelPaths&, const Description&,
                     Reporter&) const override;
  std::unique_ptr<Scoreboard> scoreboard(const Description&, std::span<const Truth>,
                                         Reporter&) const override;
  DecodeOptions scoring(DecodeOptions) const override;
  Truth as_truth(const Findings&) const override;
  std::string in_words(const Drift&) const override;

  // In device_heads.cpp.
  void describe_heads(const Description&, std::span<Wanted>) const override;
  Findings decode_dumps(const Dumps&, std::span<const Wanted>, const Description&,
                        const DecodeOptions&, const std::optional<Placement>&,
                        Reporter&) const override;

  // In output.cpp.
  DecodeOptions decoding(DecodeOptions, const Description&) const override;
  Document describe(const Description&) const override;
  std::string summary(const Description&) const override;
  Table table(const std::string&, const Findings&, const Description&) const override;
};

inline const Detector& detector_of(const Description& model) { return *model.decoder<Detector>(); }

}  // namespace edgewise
