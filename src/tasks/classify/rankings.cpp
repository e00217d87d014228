#include "tasks/classify/rankings.h"

#include <cmath>

namespace edgewise {

Ranking::Ranking(int32_t label, std::span<const RankedClass> classes)
    : label_(label), count_(std::min(classes.size(), std::tuple_size_v<decltype(best_)>)) {
  std::copy_n(classes.begin(), count_, best_.begin());
}

size_t Ranking::rank(int32_t offset) const {
  for (size_t place = 0; place < count_; ++place) {
    if (best_[place].class_index - offset == label_) return place;
  }
  return SIZE_MAX;
}

float Ranking::score(int32_t offset) const {
  const size_t place = rank(offset);
  return place < count_ ? best_[place].score : 0;
}

int64_t count_within(std::span<const Ranking> rankings, size_t ranks, int32_t offset) {
  return std::count_if(rankings.begin(), rankings.end(),
                       [&](const Ranking& one) { return one.rank(offset) < ranks; });
}

int32_t likely_label_offset(std::span<const Ranking> rankings, std::span<const Truth> truths,
                            const Description& model, Reporter& reporter) {
  const bool may_count_from_one =
      model.classes() > 2 && std::all_of(truths.begin(), truths.end(), [](const Truth& truth) {
        return truth.numbering != Numbering::named && truth.class_index > 0;
      });
  const int64_t as_given = count_within(rankings, 1, 0);
  for (const int32_t offset : {1, -1}) {
    if (!(offset == 1 ? may_lack_background(truths, model) : may_count_from_one)) continue;
    const int64_t shifted = count_within(rankings, 1, offset);
    // A sign test at three sigmas, since neighbouring classes are often alike.
    const bool is_plain =
        shifted > 3 * as_given && 5 * shifted >= std::ssize(rankings) &&
        static_cast<double>(shifted - as_given) > 3 * std::sqrt(shifted + as_given);
    const bool is_expected = offset == 1 && begins_with_background(model) && shifted > as_given;
    if (!is_plain && !is_expected) continue;
    reporter.warn(
        "labels-unmatched"_code,
        cat(offset == 1 ? "adding 1 to each label, as for a model whose first class is background"
                        : "taking 1 from each label, as for labels that count from 1",
            ": ", counted(shifted, "picture"), " then come out right, and otherwise ", as_given),
        offset == 1 ? "state it with --label-offset 1, or 0" : "--label-offset 0 keeps them");
    return offset;
  }
  return 0;
}

void check_label_offset(int32_t offset, std::span<const Truth> truths, const Description& model) {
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

}  // namespace edgewise
