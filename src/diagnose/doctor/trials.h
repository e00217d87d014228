#pragma once

#include "diagnose/doctor/lead.h"
#include "diagnose/doctor/trial_set.h"
#include "tasks/list.h"

namespace edgewise {

/// Runs a model with varied preprocessing on ever more of the images, and remembers the results.
class Trials {
 public:
  Trials(Model model, Stage stage, const TrialSet& set, int threads);

  const Model& model() const { return runner_.model(); }
  size_t images() const { return set_.order.size(); }
  /// So many runs take about half a minute on two cores. Counting work keeps results repeatable.
  size_t affordable_runs() const;

  /// Runs each on the first `count` images, where it has not been yet.
  void extend(std::span<const Preprocessing> preprocessings, size_t count);

  /// For each image that it has been run on. Higher is better.
  std::vector<double> scores(const Preprocessing& preprocessing) const;
  Lead lead(const Preprocessing& ahead, const Preprocessing& behind) const {
    return {scores(ahead), scores(behind)};
  }
  /// In familiar units, on the first `count` images: "mAP 37.2".
  std::string figure(const Preprocessing& preprocessing, size_t count) const;
  /// Whether its results are no better than those of a model that sees nothing.
  bool is_useless(const Preprocessing& preprocessing) const;
  /// All that have been run.
  std::vector<Preprocessing> preprocessings() const;

 private:
  struct Outcome {
    Findings findings;
    Findings mirrored;

    double snr_db = 0;
  };
  struct Record {
    Preprocessing preprocessing;
    std::vector<Outcome> outcomes;
    std::unique_ptr<Scoreboard> board;
  };

  Outcome attempt(Session& session, const Image& image, size_t position,
                  const Record& record) const;
  const Record& record_of(const Preprocessing& preprocessing) const;
  double measure(const Preprocessing& preprocessing, size_t count) const;

  void settle_label_offset();

  const TrialSet& set_;
  int threads_;
  int64_t macs_;
  Runner runner_;
  std::vector<Record> records_;
  const Task& task_ = task_of(model().description);
};

}  // namespace edgewise
