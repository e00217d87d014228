#include "commands/check.h"

#include <set>

#include "pipeline/job.h"
#include "targets/shared_scales.h"

namespace edgewise {
namespace {

/// Our own runtime takes all that has a definition.
Verdict on_the_cpu(const Model& model) {
  const Limit defined{"defined",          Effect::refused, "every operator has a definition",
                      {"Edgewise", true}, Opsets{},        {},
                      how_to_define};
  Verdict verdict;
  verdict.segments = {{Device::host}};
  std::set<std::string> listed;
  const auto add = [&](const std::string& node, const std::string& cause) {
    verdict.violations.push_back(violation_of(defined, Outcome::kept, {}, cause, {node}));
    verdict.violations.back().help = defined.remedy;
  };
  for (const Node& node : model.graph.nodes) {
    for (const std::string& source : node.origin.sources) {
      if (!listed.insert(source).second) continue;
      verdict.places.push_back({source, Device::host, Reason::fits});
      if (is_undefined(node.op)) add(source, node.as<Opaque>()->why());
    }
  }
  if (const auto& epilogue = model.description.epilogue) {
    for (const auto& [node, cause] : epilogue->still_undefined()) add(node, cause);
  }
  return verdict;
}

}  // namespace

CheckResult check_model(const CheckOptions& options, Reporter& reporter) {
  BuildOptions build = options.build;
  // The model is opened for one NPU, which decides what a config's own chip is compared with.
  for (const Target& target : options.targets) {
    const std::optional<Target>& first = build.model.device.target;
    const auto rank = [&](const Target& one) {
      return one.chip == nullptr ? 0
                                 : 1 + static_cast<int>(build.is_described_by(*one.chip->vendor));
    };
    if (!first || rank(target) > rank(*first)) build.model.device.target = target;
  }
  Job job(build, Stage::parsed, reporter);
  if (!build.calibration.empty()) job.find_samples(reporter);
  job.read_samples(reporter);
  const std::vector<Target> targets =
      options.targets.empty() ? std::vector{job.target()} : options.targets;
  for (const auto& config : job.configs) {
    if (std::ranges::none_of(targets, [&](const Target& target) {
          return target.chip != nullptr && target.chip->vendor == config->vendor;
        })) {
      config->name_unused(reporter);
    }
  }
  const Model parsed = job.file.at(Stage::parsed);
  CheckResult result{{}, options.list_nodes};
  for (const Target& target : targets) {
    if (target.chip == nullptr) {
      result.verdicts.push_back(on_the_cpu(parsed));
    } else {
      result.verdicts.push_back(target.arch == job.target().arch
                                    ? job.file.fit()->verdict
                                    : job.file.fit_to(target, job.options.model.device).verdict);
    }
  }
  find_shared_scales(parsed, job.samples ? &*job.samples : nullptr, result.verdicts);
  return result;
}

TargetsResult list_targets(const TargetsOptions& options, Reporter& /*reporter*/) {
  if (!options.target) return {all_chips()};
  if (options.target->chip == nullptr) {
    throw Error("usage"_code, "the CPU has no limits to list",
                "docs/operators.md lists what it runs");
  }
  return {{options.target->chip, 1}};
}

}  // namespace edgewise
