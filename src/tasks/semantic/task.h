#pragma once

#include "tasks/task.h"

namespace edgewise {

/// A class for each pixel.
struct Segmenting final : Task {
  Segmenting() {
    name = "semantic";
    needs = "a map of up to 256 classes in the input's proportions";
    metric = "mIoU";
    usual_fit = Fit::stretch;
    tolerance = {1.5, 3};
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
  bool is_stated_in(const Metadata&) const override;
  Table table(const std::string&, const Findings&, const Description&) const override;
};

}  // namespace edgewise
