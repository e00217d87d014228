#include "diagnose/doctor/search.h"

#include <bit>
#include <numeric>

#include "diagnose/doctor/candidates.h"

namespace edgewise {
namespace {

constexpr auto activity = "searching for the preprocessing";

/// On the first `count` images. Equals keep their order.
void sort_by_score(const Trials& trials, std::span<Preprocessing> preprocessings, size_t count) {
  const auto total = [&](const Preprocessing& preprocessing) {
    const std::vector<double> scores = trials.scores(preprocessing);
    return std::accumulate(scores.begin(), scores.begin() + static_cast<int64_t>(count), 0.0);
  };
  std::stable_sort(
      preprocessings.begin(), preprocessings.end(),
      [&](const Preprocessing& a, const Preprocessing& b) { return total(a) > total(b); });
}

class Search {
 public:
  Search(Trials& trials, RankedBy ranked_by, Reporter& reporter)
      : trials_(trials),
        ranked_by_(ranked_by),
        reporter_(reporter),
        description_(trials.model().description),
        port_(description_.inputs[0]),
        runs_(trials.affordable_runs()) {}

  PreprocessingVerdict run(const std::optional<Preprocessing>& stated) {
    const Preprocessing start =
        stated.value_or(usual_preprocessing(port_, task_of(description_).usual_fit));
    Preprocessing best = ranked_by_ == RankedBy::reference ? closest(start) : likeliest(start);
    PreprocessingVerdict verdict;
    if (stated) verdict.causes = faults_of(*stated, best);
    reporter_.progress(activity, 3, 3);
    verdict.ranking = ranking(best);
    if (trials_.is_useless(best)) {
      verdict.causes = {{Fault::unexplained, "no preprocessing that was tried makes the model work",
                         "the best has " + verdict.ranking[0].evidence,
                         "check that the images go with the labels or the reference, and look up "
                         "the mean and std of training"}};
    }
    return verdict;
  }

 private:
  /// Against a reference, a wrong resize hides all else, so every pair is tried.
  Preprocessing closest(const Preprocessing& start) {
    std::vector<Preprocessing> all;
    for (const Preprocessing& resized : with_each_resize(start, port_, true)) {
      for (const Preprocessing& preprocessing : with_each_normalization(resized, port_)) {
        all.push_back(preprocessing);
      }
    }
    trials_.extend(all, 1);
    sort_by_score(trials_, all, 1);
    all.resize(std::min<size_t>(all.size(), 8));
    return race(trials_, all, 32);
  }

  Preprocessing likeliest(const Preprocessing& start) {
    reporter_.progress(activity, 0, 3);
    Preprocessing usual = challenge(with_each_normalization(start, port_), runs_ / 2, 1);
    reporter_.progress(activity, 1, 3);
    if (ranked_by_ == RankedBy::confidence) return usual;  // It cannot judge a resize.
    std::vector<Preprocessing> kinds =
        with_each_resize(usual, port_, task_of(description_).usual_fit == Fit::center_crop);
    std::vector<Preprocessing> letterboxes = kinds;
    std::erase_if(letterboxes,
                  [](const Preprocessing& preprocessing) { return !preprocessing.pads(); });
    // Letterboxes are so alike that they would crowd the others out.
    std::erase_if(
        kinds, [&](const Preprocessing& other) { return other.pads() && other != letterboxes[0]; });
    Preprocessing kind = challenge(kinds, runs_ / 5, 0);
    reporter_.progress(activity, 2, 3);
    // With fewer runs, only chance would tell one letterbox from another.
    constexpr size_t enough_runs = 600;
    return kind.pads() && runs_ >= enough_runs ? challenge(letterboxes, runs_ / 5, 1.5) : kind;
  }

  /// The first stays unless the best leads it by so many standard errors.
  Preprocessing challenge(const std::vector<Preprocessing>& preprocessings, size_t runs,
                          double sigmas) {
    Preprocessing best = race(trials_, preprocessings, runs);
    if (trials_.lead(best, preprocessings[0]).sigmas > 3) return best;
    trials_.extend({preprocessings.data(), 1}, trials_.scores(best).size());
    return trials_.lead(best, preprocessings[0]).sigmas > sigmas ? best : preprocessings[0];
  }

  /// The stated preprocessing is the user's knowledge of training, which chance must not overrule.
  bool is_plain(const Lead& lead, Aspect aspect) const {
    if (ranked_by_ == RankedBy::reference) return lead.gain > 6;
    if (ranked_by_ == RankedBy::confidence) return lead.sigmas > 3 && lead.share > 0.15;
    return aspect == Aspect::resize ? lead.sigmas > 3 && lead.share > 0.08
                                    : lead.sigmas > 2.3 && lead.share > 0.02;
  }

  Lead duel(const Preprocessing& ahead, const Preprocessing& behind, Aspect aspect) {
    const size_t most = std::min(trials_.images(), runs_ / 3);
    for (size_t count = 16;; count *= 2) {
      trials_.extend(std::array{ahead, behind}, std::min(count, most));
      const Lead lead = trials_.lead(ahead, behind);
      // It is hopeless if even a lucky rest would leave the lead too small.
      const bool is_hopeless =
          lead.pairs >= 32 && (lead.sigmas < 0.3 || aspect == Aspect::resize) && lead.share < 0.05;
      if (count >= most || (is_plain(lead, aspect) && lead.sigmas > 4) || is_hopeless) return lead;
    }
  }

  /// Gives `best` each aspect of `stated` that is not plainly worse.
  std::vector<Cause> faults_of(const Preprocessing& stated, Preprocessing& best) {
    std::vector<std::pair<double, Cause>> found;
    for (const Aspect aspect : {Aspect::resize, Aspect::normalization, Aspect::color}) {
      const Preprocessing theirs = with_aspect(best, aspect, stated);
      if (theirs == best) continue;
      const Lead lead = duel(best, theirs, aspect);
      if (!is_plain(lead, aspect)) {
        best = theirs;
        continue;
      }
      Cause cause = describe_difference(stated, best, aspect);
      cause.evidence =
          cat(guess(), trials_.figure(best, lead.pairs), " instead of ",
              trials_.figure(theirs, lead.pairs), ", on ", counted(lead.pairs, "image"));
      cause.remedy = "use " + flags_of(best, aspect);
      found.emplace_back(lead.gain, std::move(cause));
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<Cause> causes;
    causes.reserve(found.size());
    for (auto& entry : found) causes.push_back(std::move(entry.second));
    return causes;
  }

  const char* guess() const { return ranked_by_ == RankedBy::confidence ? "a guess: " : ""; }

  /// The others by how they compare with the best, on the images that both have seen.
  std::vector<RankedPreprocessing> ranking(const Preprocessing& best) {
    constexpr size_t most_listed = 6;
    std::vector<Preprocessing> others = trials_.preprocessings();
    std::erase(others, best);
    const auto seen = [&](const Preprocessing& preprocessing) {
      return trials_.scores(preprocessing).size();
    };
    std::stable_sort(
        others.begin(), others.end(),
        [&](const Preprocessing& a, const Preprocessing& b) { return seen(a) > seen(b); });
    others.resize(std::min(others.size(), most_listed - 1));
    trials_.extend(std::array{best}, others.empty() ? 2 : seen(others[0]));
    std::stable_sort(others.begin(), others.end(),
                     [&](const Preprocessing& a, const Preprocessing& b) {
                       return trials_.lead(best, a).gain < trials_.lead(best, b).gain;
                     });
    const auto evidence = [&](const Preprocessing& preprocessing) {
      return cat(guess(), trials_.figure(preprocessing, seen(preprocessing)), " on ",
                 counted(seen(preprocessing), "image"));
    };
    std::vector<RankedPreprocessing> ranked{{best, evidence(best)}};
    for (const Preprocessing& other : others) {
      ranked.push_back({other, cat(evidence(other), ", where the first has ",
                                   trials_.figure(best, seen(other)))});
    }
    return ranked;
  }

  Trials& trials_;
  RankedBy ranked_by_;
  Reporter& reporter_;
  const Description& description_;
  const Port& port_;
  size_t runs_;
};

}  // namespace

Preprocessing race(Trials& trials, std::vector<Preprocessing> preprocessings, size_t runs) {
  size_t count = 0;
  while (count < trials.images() && (count == 0 || (preprocessings.size() > 1 && runs > 0))) {
    // Each round that is left gets an equal share.
    const size_t rounds = std::max<size_t>(std::bit_width(preprocessings.size() - 1), 1);
    const size_t more = std::max<size_t>(runs / rounds / preprocessings.size() / 2 * 2, 2);
    runs -= std::min(runs, more * preprocessings.size());
    count = std::min(count + more, trials.images());
    trials.extend(preprocessings, count);
    sort_by_score(trials, preprocessings, count);
    preprocessings.resize((preprocessings.size() + 1) / 2);
    const Preprocessing leader = preprocessings[0];
    std::erase_if(preprocessings, [&](const Preprocessing& other) {
      return trials.lead(leader, other).sigmas > 4.5;
    });
  }
  return preprocessings[0];
}

PreprocessingVerdict search_preprocessings(Trials& trials,
                                           const std::optional<Preprocessing>& stated,
                                           RankedBy ranked_by, Reporter& reporter) {
  return Search(trials, ranked_by, reporter).run(stated);
}

}  // namespace edgewise
