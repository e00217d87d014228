#include <cmath>
#include "tasks/classify/task.h"

namespace edgewise {
namespace {

/// An image's label, and the classes that the model puts first.
struct Ranking {
  int32_t label = 0;
  uint32_t count = 0;  ///< 0 for a sample that was not added.
  std::array<RankedClass, 5> best{};

  /// The place of the label, with that offset, among the best classes, or SIZE_MAX.
  size_t rank(int32_t offset) const {
    for (size_t place = 0; place < count; ++place) {
      if (best[place].class_index - offset == label) return place;
    }
    return SIZE_MAX;
  }
};

class RankingBoard final : public Scoreboard {
 public:
  explicit RankingBoard(const Description& model) : model_(model) {}

  void resize(size_t samples) override { rankings_.resize(samples); }

  void add(size_t index, const Findings& findings, const Truth& truth) override {
    Ranking& own = rankings_[index];
    own.label = truth.class_index;
    own.count = std::min(findings.classes.size(), own.best.size());
    std::copy_n(findings.classes.begin(), own.count, own.best.begin());
  }

  Metrics metrics(size_t count, size_t added) const override {
    const auto percent = [&](size_t ranks) {
      return 100.0 * static_cast<double>(count_within(ranks, label_offset, count)) /
             static_cast<double>(added);
    };
    return {{"top1", percent(1)}, {"top5", percent(5)}};
  }

  /// The probability of its class.
  double own_score(size_t index) const override {
    const size_t place = rankings_[index].rank(label_offset);
    return place != SIZE_MAX ? 100.0 * rankings_[index].best[place].score : 0;
  }

  /// From the label's rank and Brier's score, which does not reward mere confidence.
  double smooth_score(size_t index) const override {
    const Ranking& own = rankings_[index];
    const size_t rank = own.rank(label_offset);
    double brier = 1;
    for (size_t place = 0; place < own.count; ++place) {
      const double probability = std::clamp(own.best[place].score, 0.0F, 1.0F);
      brier += (place == rank ? 2 * probability : 0) - probability * probability;
    }
    return (rank != SIZE_MAX ? 0.5 / static_cast<double>(rank + 1) : 0) + std::max(brier, 0.0) / 4;
  }

  Confusion confusion() const override {
    Confusion confusion;
    for (const Ranking& own : rankings_) {
      if (own.count > 0) confusion.add(own.label + label_offset, own.best[0].class_index);
    }
    return confusion;
  }

  /// 1 for labels that lack the model's background class, and -1 for those that count from 1.
  int32_t likely_offset(std::span<const Truth> truths, Reporter& reporter) const override {
    const bool may_count_from_one =
        model_.classes() > 2 && std::ranges::all_of(truths, [](const Truth& truth) {
          return truth.numbering != Numbering::named && truth.class_index > 0;
        });
    const int64_t as_given = count_within(1, 0);
    for (const int32_t offset : {1, -1}) {
      if (!(offset == 1 ? may_lack_background(truths) : may_count_from_one)) continue;
      const int64_t shifted = count_within(1, offset);
      // A sign test at three sigmas, since neighbouring classes are often alike.
      const bool is_plain =
          shifted > 3 * as_given && 5 * shifted >= std::ssize(rankings_) &&
          static_cast<double>(shifted - as_given) > 3 * std::sqrt(shifted + as_given);
      const bool is_expected = offset == 1 && begins_with_background(model_) && shifted > as_given;
      if (!is_plain && !is_expected) continue;
      reporter.warn(
          "labels-unmatched"_code,
          cat(offset == 1 ? "adding 1 to each label, as for a model whose first class is background"
                          : "subtracting 1 from each label, as for labels that count from 1",
              ": ", counted(shifted, "image"), " then come out right, and otherwise ", as_given),
          offset == 1 ? "set it with --label-offset 1, or 0" : "--label-offset 0 keeps them");
      return offset;
    }
    return 0;
  }

  int64_t votes_for_offset(std::span<const Truth> truths) const override {
    return may_lack_background(truths) ? count_within(1, 1) - 3 * count_within(1, 0) : 0;
  }

 private:
  int64_t count_within(size_t ranks, int32_t offset, size_t count = SIZE_MAX) const {
    return std::ranges::count_if(std::span(rankings_).first(std::min(count, rankings_.size())),
                                 [&](const Ranking& one) { return one.rank(offset) < ranks; });
  }

  /// Whether the model has room for a background class before those that the labels number.
  bool may_lack_background(std::span<const Truth> truths) const {
    return model_.classes() > 2 && std::ranges::all_of(truths, [&](const Truth& truth) {
             return truth.numbering != Numbering::named && truth.class_index + 1 < model_.classes();
           });
  }

  const Description& model_;
  std::vector<Ranking> rankings_;
};

}  // namespace

bool begins_with_background(const Description& model) {
  return model.classes() == imagenet_with_background || is_background(model.label(0));
}

void Classifying::check_label_offset(int32_t offset, std::span<const Truth> truths,
                                     const Description& model) const {
  for (const Truth& truth : truths) {
    if (offset != 0 && truth.numbering == Numbering::named) {
      throw Error("usage"_code, "--label-offset is for numbered labels, and these match by name",
                  "leave it out");
    }
    if (offset >= model.classes() - truth.class_index) {
      throw Error("labels-unmatched"_code,
                  cat("--label-offset ", offset, " takes the label ", truth.class_index,
                      " beyond the model's ", counted(model.classes(), "class")),
                  "leave it out, or give a smaller one");
    }
  }
}

std::unique_ptr<Scoreboard> Classifying::scoreboard(const Description& model,
                                                    std::span<const Truth>, Reporter&) const {
  return std::make_unique<RankingBoard>(model);
}

}  // namespace edgewise
