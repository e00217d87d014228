#include "report/verdict.h"

namespace edgewise {
namespace {

std::string node_count(const Verdict& verdict, Reason reason) {
  return cat(std::ranges::count_if(verdict.places,
                                   [&](const NodePlace& place) { return place.reason == reason; }));
}

std::string scheme_text(const Scheme& scheme) {
  return cat(scheme.weights_per_channel ? "per-channel" : "per-tensor", " weights, ",
             scheme.symmetric_activations ? "symmetric" : "asymmetric", " activations");
}

}  // namespace

std::string order_of(std::span<const Segment> segments) {
  constexpr size_t most_listed = 4;
  if (segments.size() > most_listed) return cat(segments.size());
  std::vector<std::string> words;
  for (const auto& [device, repeat] : segments) {
    words.push_back(repeat == 1 ? cat(device) : cat(repeat, "x ", device));
  }
  return join(words, " > ");
}

Table compare(std::span<const Verdict> verdicts) {
  Table table{"Verdict",
              {{"target", "fits", "MACs on NPU", "segments", "rewritten", "to host", "warnings",
                "main cause"}}};
  for (const Verdict& verdict : verdicts) {
    const auto warnings = std::ranges::count_if(verdict.violations, [](const Violation& one) {
      return one.severity() == Severity::warning;
    });
    table.rows.push_back({cat(verdict.target.name()), verdict.fits() ? "yes" : "no",
                          verdict.share_text(), order_of(verdict.segments),
                          node_count(verdict, Reason::rewritten),
                          node_count(verdict, Reason::limit), cat(warnings),
                          verdict.fits() ? "-" : verdict.by_cause()[0][0]->rule});
  }
  return table;
}

Table describe(std::span<const Transfer> transfers) {
  Table table{"Transfers between NPU and host", {{"tensor", "shape", "to"}}};
  for (const auto& [tensor, shape, to] : transfers) {
    table.rows.push_back({tensor, cat(shape), cat(to)});
  }
  return table;
}

Table describe(std::span<const NodePlace> places, bool all) {
  Table table{all ? "Nodes" : "Nodes of the network on the host", {{"node", "device", "why"}}};
  for (const auto& [node, device, reason] : places) {
    const bool lost = reason == Reason::limit || reason == Reason::fewer_crossings ||
                      (reason == Reason::asked && device == Device::host);
    if (all || lost) table.rows.push_back({node, cat(device), cat(reason)});
  }
  return table;
}

Table describe(std::span<const Chip> chips) {
  Table table{"Targets", {{"target", "vendor's names", "limits", "verified", "quantization"}}};
  for (const Chip& chip : chips) {
    const auto verified = std::ranges::count_if(
        chip.limits, [](const Limit& limit) { return limit.evidence.verified; });
    table.rows.push_back({cat(chip.name), join(chip.archs), cat(chip.limits.size()), cat(verified),
                          scheme_text(chip.scheme)});
  }
  return table;
}

Table describe(std::span<const Limit> limits) {
  Table table{"Limits", {{"rule", "if broken", "verified", "requirement"}}};
  for (const Limit& limit : limits) {
    table.rows.push_back(
        {cat(limit.name), cat(limit.effect), limit.evidence.verified ? "yes" : "no", limit.text});
  }
  return table;
}

}  // namespace edgewise
