#include "report/answers.h"

#include <cctype>
#include "pipeline/drift.h"
#include "report/verdict.h"

namespace edgewise {
namespace {

std::string percent(double share) { return cat(fixed_text(100 * share, 1), "%"); }

Answer fit_of_one(const Verdict& verdict) {
  const std::string_view name = verdict.target.name();
  Answer answer{verdict.fits() ? Tone::good : Tone::bad,
                cat(verdict.fits() ? "Fits " : "Does not fit ", name),
                {cat(verdict.share_text(), " of the MACs run on the NPU.")}};
  if (verdict.segments.size() > 1) {
    answer.details.push_back(cat("Segments: ", order_of(verdict.segments), "."));
  }
  constexpr size_t most_causes = 4;
  for (const auto& group : verdict.by_cause()) {
    if (group[0]->severity() == Severity::note || answer.details.size() > most_causes) continue;
    answer.details.push_back(cat(counted(group.size(), "node"), ": ", group[0]->unmet(), "."));
    if (answer.tone == Tone::good) answer.tone = Tone::doubtful;
  }
  const auto rewritten = std::ranges::count_if(
      verdict.places, [](const NodePlace& place) { return place.reason == Reason::rewritten; });
  if (rewritten > 0) {
    answer.details.push_back(cat(counted(rewritten, "node"), " rewritten to fit."));
  }
  return answer;
}

Tone tone_of(double value, double good, double doubtful) {
  if (value <= good) return Tone::good;
  return value <= doubtful ? Tone::doubtful : Tone::bad;
}

}  // namespace

Answer fit_of(std::span<const Verdict> verdicts) {
  if (verdicts.size() == 1) return fit_of_one(verdicts[0]);
  std::vector<std::string_view> others;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.fits()) others.push_back(verdict.target.name());
  }
  const size_t fitting = verdicts.size() - others.size();
  if (others.empty()) return {Tone::good, cat("Fits all ", fitting, " NPUs"), {}};
  return {fitting > 0 ? Tone::doubtful : Tone::bad,
          cat("Fits ", fitting, " of ", verdicts.size(), " NPUs"),
          {cat("Part of the network falls back to the host on ", join(others), ".")}};
}

Answer fit_on_the_cpu(const Model& placed) {
  if (has_undefined(placed.graph)) {
    return {Tone::bad, "Does not run on the CPU", {"An operator has no definition."}};
  }
  const Cost cost = cost_of(placed.graph);
  return {Tone::good,
          "Runs on the CPU",
          {cat(fixed_text(static_cast<double>(cost.macs) / 1e6, 1), " million MACs.")}};
}

Answer fit_of_failure(std::span<const Diagnostic> errors) {
  constexpr size_t most_causes = 3;
  Answer answer{Tone::bad, "Cannot be converted", {}};
  for (const Diagnostic& error : errors.first(std::min(errors.size(), most_causes))) {
    answer.details.push_back(cat(error.nodes.empty() ? "" : error.nodes[0] + ": ", error.message));
  }
  if (errors.size() > most_causes) {
    answer.details.push_back(cat("And ", counted(errors.size() - most_causes, "more error"), "."));
  }
  return answer;
}

Answer accuracy_of(const LossFacts& facts, const Task& task) {
  if (!facts.int8_share) {
    return {Tone::plain, "Not quantized yet", {"Give `--calib` to measure it."}};
  }
  Answer answer{Tone::plain, "Not measured", {}};
  if (const auto& score = facts.score) {
    const double loss = score->in_float - score->quantized;
    answer = {tone_of(loss, 1, 3),
              cat(fixed_text(std::abs(loss), 2), " points of ", score->metric,
                  loss < 0 ? " gained" : " lost"),
              {cat(fixed_text(score->quantized, 2), " against ", fixed_text(score->in_float, 2),
                   " in float, on ", counted(score->images, "image"), ".")}};
  } else if (facts.drift) {
    const std::string words = task.in_words(*facts.drift);
    answer = {
        tone_of(100 - facts.drift->agreement, task.tolerance.damaging / 2, task.tolerance.damaging),
        words.substr(0, words.find(", ")),
        {}};
    answer.headline[0] = static_cast<char>(std::toupper(answer.headline[0]));
  } else if (facts.snr_db) {
    answer = {tone_of(-*facts.snr_db, -16, -10),
              cat(fixed_text(*facts.snr_db, 1), " dB SQNR"),
              {"In the worst output, against float. Under 10 dB, results are usually wrong."}};
  }
  if (facts.drift) {
    answer.details.push_back(sentence_for(*facts.drift, task));
    if (facts.snr_db) {
      answer.details.push_back(cat(fixed_text(*facts.snr_db, 1), " dB SQNR in the worst output."));
    }
  }
  answer.details.push_back(cat(percent(*facts.int8_share), " of the MACs are in int8."));
  if (facts.estimate_for) {
    answer.details.push_back(cat("An estimate, from our model of ", *facts.estimate_for, "."));
  }
  return answer;
}

}  // namespace edgewise
