#pragma once

#include "tasks/task.h"

namespace edgewise {

/// A vector for each sample.
struct MakingEmbeddings final : Task {
  MakingEmbeddings() {
    name = "embedding";
    needs = "one row of numbers, or an image's tokens";
    metric = "agreement";
    usual_fit = Fit::stretch;
    tolerance = {0.3, 0.45};
  }

  std::optional<Recognition> recognise(Model&, const ParseFlags&, Reporter&) const override;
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
};

}  // namespace edgewise
