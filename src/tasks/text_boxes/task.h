#pragma once

#include "tasks/task.h"

namespace edgewise {

/// A polygon around each line of text.
struct FindingText final : Task {
  FindingText() {
    name = "text-boxes";
    needs = "a map of one or two channels in the input's proportions";
    metric = "F-score";
    usual_fit = Fit::stretch;
    tolerance = {3, 15};
  }

  std::optional<Recognition> recognise(Model&, const ParseFlags&, Reporter&) const override;
  void adopt(const Metadata&, Description&, Reporter&) const override;
  Judge judge(const Model&) const override;
  std::unique_ptr<Scoreboard> scoreboard(const Description&, std::span<const Truth>,
                                         Reporter&) const override;
  Truth as_truth(const Findings&) const override;
  std::string in_words(const Drift&) const override;
  Document describe(const Description&) const override;
  std::string summary(const Description&) const override;
  Truths read_labels(const ImageSet&, const LabelPaths&, const Description&,
                     Reporter&) const override;
  double agreement(const Findings&, const Findings&) const override;
  Table table(const std::string&, const Findings&, const Description&) const override;
  DecodeOptions decoding(DecodeOptions, const Description&) const override;
  std::pair<size_t, size_t> found_again(const Findings&, const Findings&) const override;
};

}  // namespace edgewise
