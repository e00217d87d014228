#pragma once

#include "tasks/task.h"

namespace edgewise {

/// The characters of one line.
struct ReadingText final : Task {
  ReadingText() {
    name = "text";
    needs = "a table of steps and characters";
    metric = "accuracy";
    usual_fit = Fit::line;
    tolerance = {0.03, 0.1};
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
  bool is_stated_in(const Metadata&) const override;
  Table table(const std::string&, const Findings&, const Description&) const override;
  DecodeOptions decoding(DecodeOptions, const Description&) const override;
  void adopt(const Metadata&, Description&, Reporter&) const override;
  std::vector<std::string> class_names_in(const Path&, const Description&) const override;
  double confidence(const Findings&, const Findings&, const Findings*) const override;
};

}  // namespace edgewise
