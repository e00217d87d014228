#include "targets/verdict.h"

namespace edgewise {
namespace {

std::string help_for(const Limit& limit, Outcome outcome,
                     std::optional<Legalization> legalization) {
  if (outcome == Outcome::rewritten) {
    if (!legalization) return "the bundle's files are written at a supported opset";
    return cat("Edgewise rewrites it exactly, as ", describe(*legalization));
  }
  if (outcome == Outcome::host) {
    return cat("it runs on the host, in float; to have it on the NPU, ",
               limit.remedy.empty() ? "change the model to meet this requirement" : limit.remedy);
  }
  return cat("it stays on the NPU; ",
             limit.remedy.empty() ? "--run-on-cpu takes a node off it" : limit.remedy);
}

}  // namespace

bool Violation::blocks() const {
  return outcome == Outcome::host ||
         (outcome == Outcome::kept && (effect == Effect::refused || effect == Effect::wrong));
}

Severity Violation::severity() const {
  if (outcome == Outcome::rewritten) return Severity::note;
  return blocks() ? Severity::error : Severity::warning;
}

std::string Violation::unmet() const { return cat("requirement \"", cause, "\" is not met"); }
std::string Violation::message() const { return cat(unmet(), ": ", found); }

Violation violation_of(const Limit& limit, Outcome outcome,
                       std::optional<Legalization> legalization, std::string found,
                       std::vector<std::string> nodes) {
  constexpr std::array codes{"npu-refused"_code, "npu-falls-to-cpu"_code, "npu-slow"_code,
                             "npu-miscomputes"_code};
  return {std::string(codes[static_cast<size_t>(limit.effect)]),
          std::string(limit.name),
          limit.effect,
          limit.evidence.verified,
          outcome,
          std::move(nodes),
          limit.text,
          std::move(found),
          help_for(limit, outcome, legalization)};
}

bool Verdict::fits() const {
  return std::ranges::none_of(violations, std::mem_fn(&Violation::blocks));
}

std::string Verdict::share_text() const {
  const std::string percent = fixed_text(100 * npu_mac_share, 1);
  return percent == "100.0" && !fits() ? ">99.9%" : percent + "%";
}

std::vector<std::vector<const Violation*>> Verdict::by_cause() const {
  std::vector<std::vector<const Violation*>> groups;
  for (const Violation& violation : violations) {
    auto group = std::ranges::find_if(groups, [&](const auto& others) {
      return others[0]->rule == violation.rule && others[0]->help == violation.help;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->push_back(&violation);
  }
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return a[0]->severity() > b[0]->severity();
  });
  return groups;
}

void report_violations(const Verdict& verdict, Reporter& reporter) {
  for (const auto& group : verdict.by_cause()) {
    const Violation& first = *group[0];
    std::vector<std::string> nodes;
    for (const Violation* violation : group) {
      if (!violation->nodes.empty()) nodes.push_back(violation->nodes.back());
    }
    reporter.add({std::min(first.severity(), Severity::warning), first.code,
                  cat("on ", verdict.target.name(), ", ", first.message()), std::move(nodes),
                  first.help});
  }
}

}  // namespace edgewise
