#pragma once

#include "tasks/task.h"

namespace edgewise {

/// A score for each class.
struct Classifying final : Task {
  Classifying() {
    metric = "top-1";
    usual_fit = Fit::center_crop;
    finds_own_labels = true;
    tolerance = {6, 30};
  }

  // In task.cpp.
  std::optional<Recognition> recognise(Model&, const ParseFlags&, Reporter&) const override;
  void recognise_by_names(Description&) const override;
  DecodeOptions decoding(DecodeOptions, const Description&) const override;
  void note_decoding(const Description&, Reporter&) const override;
  Document describe(const Description&) const override;
  std::string summary(const Description&) const override;
  Table table(const std::string&, const Findings&, const Description&) const override;

  // In errors.cpp.
  Judge judge(const Model&) const override;
  std::optional<Error> scale_fault(ScaleProbe&, Use, Reporter&) const override;
  double agreement(const Findings&, const Findings&) const override;
  std::pair<size_t, size_t> found_again(const Findings&, const Findings&) const override;

  // In class_labels.cpp and scoring.cpp.
  Truths read_labels(const ImageSet&, const LabelPaths&, const Description&,
                     Reporter&) const override;
  void check_label_offset(int32_t, std::span<const Truth>, const Description&) const override;
  std::unique_ptr<Scoreboard> scoreboard(const Description&, std::span<const Truth>,
                                         Reporter&) const override;
  Truth as_truth(const Findings& findings) const override {
    return {.class_index = findings.classes.empty() ? -1 : findings.classes[0].class_index};
  }
  std::string in_words(const Drift& drift) const override {
    return cat("gives float's class for ", fixed_text(drift.agreement, 1), "% of the samples");
  }
  double chance(const Description& model) const override { return 100.0 / model.classes(); }
};

/// Whether the model's first class seems to be background.
bool begins_with_background(const Description& model);

}  // namespace edgewise
