#include "cli/output.h"

#include "cli/terminal.h"
#include "report/verdict.h"

namespace edgewise::cli {
namespace {

void print_cause(std::ostream& out, std::span<const Violation* const> group, bool all) {
  const Violation& first = *group[0];
  out << cat(first.severity(), "[", first.code, "] ", first.rule, ": ", first.unmet(),
             first.effect && !first.verified ? " (unverified)" : "", "\n");
  constexpr size_t most_rewritten = 3;
  const size_t shown =
      all || first.blocks() ? group.size() : std::min(group.size(), most_rewritten);
  for (const Violation* one : group.first(shown)) {
    out << "  "
        << printable(one->nodes.empty() ? one->found : cat(one->nodes.back(), ": ", one->found))
        << '\n';
  }
  if (shown < group.size()) out << "  and " << counted(group.size() - shown, "more node") << '\n';
  out << "  help: " << first.help << '\n';
}

Document violation_json(const Violation& violation) {
  Document json;
  put(json, "code", violation.code);
  put(json, "severity", violation.severity());
  put(json, "node", violation.nodes.empty() ? "" : violation.nodes.back());
  put(json, "message", violation.message());
  put(json, "help", violation.help);
  put(json, "nodes", violation.nodes);
  put(json, "rule", violation.rule);
  put(json, "effect", violation.effect);
  put(json, "verified", violation.verified);
  put(json, "outcome", violation.outcome);
  return json;
}

Document limit_json(const Limit& limit) {
  Document json;
  put(json, "rule", limit.name);
  put(json, "effect", limit.effect);
  put(json, "text", limit.text);
  put(json, "source", limit.evidence.source);
  put(json, "verified", limit.evidence.verified);
  put(json, "rewrites", limit.legalizations);
  put(json, "remedy", limit.remedy);
  return json;
}

Document chip_json(const Chip& chip) {
  Document json;
  put(json, "target", chip.name);
  put(json, "vendor", chip.vendor->name);
  put(json, "archs", chip.archs);
  put(json, "limits", mapped(chip.limits, limit_json));
  return json;
}

}  // namespace

void print(std::ostream& out, const CheckResult& result) {
  constexpr size_t most_in_full = 3;
  const bool in_full = result.verdicts.size() <= most_in_full || result.list_nodes;
  for (const Verdict& verdict : in_full ? std::span(result.verdicts) : std::span<const Verdict>()) {
    if (result.verdicts.size() > 1) out << "== " << verdict.target.name() << '\n';
    for (const auto& group : verdict.by_cause()) print_cause(out, group, result.list_nodes);
    for (const Table& table :
         {describe(verdict.places, result.list_nodes), describe(verdict.transfers)}) {
      if (table.rows.size() > 1) print(out, table);
    }
  }
  print(out, compare(result.verdicts));
  if (!in_full) out << "For causes and remedies, give one target.\n";
}

void print(std::ostream& out, const TargetsResult& result) {
  print(out, describe(result.chips));
  if (result.chips.size() == 1) print(out, describe(result.chips[0].limits));
}

Document as_json(const Verdict& verdict) {
  Document json;
  put(json, "target", verdict.target.name());
  put(json, "fits", verdict.fits());
  put(json, "npu_mac_share", verdict.npu_mac_share);
  put(json, "violations", mapped(verdict.violations, violation_json));
  put(json, "segments", verdict.segments);
  put(json, "crossings", verdict.transfers);
  put(json, "placements", verdict.places);
  return json;
}

Document as_json(const CheckResult& result) {
  Document json;
  put(json, "targets",
      mapped(result.verdicts, [](const Verdict& verdict) { return as_json(verdict); }));
  return json;
}

Document as_json(const TargetsResult& result) {
  Document json;
  put(json, "targets", mapped(result.chips, chip_json));
  return json;
}

}  // namespace edgewise::cli
