#include "report/build.h"

namespace edgewise {
namespace {

std::string agreement_text(const Fidelity& fidelity) {
  return cat(fixed_text(100 * fidelity.agreement, 1), "%");
}

std::vector<std::string> row_of(std::string name, const std::optional<Fidelity>& fidelity,
                                std::string outcome) {
  return {std::move(name), fidelity ? agreement_text(*fidelity) : "-",
          fidelity && fidelity->sqnr_db ? cat(fixed_text(*fidelity->sqnr_db, 1), " dB") : "-",
          std::move(outcome)};
}

Table routes_of(const VendorBuild& build) {
  const std::optional<Fidelity>& measured = build.best().measured;
  Table table{cat("Built with ", build.toolchain, build.version ? " " + *build.version : "",
                  measured ? cat(", and measured in its simulator on ",
                                 counted(measured->samples, "sample"))
                           : ""),
              {{"route", "agreement with float", "SQNR", "outcome"}}};
  if (build.estimate) table.rows.push_back(row_of("(our estimate)", build.estimate, "-"));
  for (const Route& route : build.routes) {
    table.rows.push_back(row_of(route.name, route.measured,
                                cat(route.grade, &route == &build.best() ? ", kept" : "")));
  }
  return table;
}

std::string speed_text(const BuildRecord& record) {
  if (record.latency_ms) return cat(fixed_text(*record.latency_ms, 2), " ms");
  return record.cycles ? cat(fixed_text(static_cast<double>(*record.cycles) / 1e6, 2), " M cycles")
                       : "";
}

Table placement_of(const BuildRecord& record) {
  Table table{"The compiled model", {{"", "the compiler says", "check predicted"}}};
  if (!record.layers.empty()) {
    std::map<std::string, size_t> counts;
    for (const BuiltLayer& layer : record.layers) {
      if (layer.device == Device::npu) ++counts[layer.type];
    }
    const auto text = [](const auto& entry) { return cat(entry.second, " in ", entry.first); };
    table.rows.push_back({"layers on the NPU", join(mapped(counts, text)), "all"});
    table.rows.push_back({"layers on the CPU", cat(record.off_the_npu().size()), "0"});
  }
  if (const std::string speed = speed_text(record); !speed.empty()) {
    table.rows.push_back({"estimated latency", speed, "-"});
  }
  if (const auto bytes = record.memory_traffic) {
    table.rows.push_back(
        {"memory traffic", cat(fixed_text(static_cast<double>(*bytes) / 1e6, 1), " MB"), "-"});
  }
  return table;
}

}  // namespace

std::vector<Table> describe(const VendorBuild& build) {
  std::vector<Table> tables{routes_of(build), placement_of(build.best().record)};
  if (tables.back().rows.size() == 1) tables.pop_back();
  return tables;
}

void add_build(const VendorBuild& build, Page& page) {
  const Route& best = build.best();
  const std::vector<Table> tables = describe(build);
  page.tables.insert(page.tables.begin(), tables.begin(), tables.end());
  page.is_built = true;
  const std::string speed = speed_text(best.record);
  page.fit.details.push_back(cat(
      "Built with ", build.toolchain, speed.empty() ? "" : ", which estimates " + speed,
      best.record.layers.empty()
          ? ""
          : cat(", with ", counted(best.record.off_the_npu().size(), "layer"), " left to the CPU"),
      "."));
  if (!best.measured) return;
  Answer& answer = page.accuracy;
  answer.details.insert(answer.details.begin(),
                        {cat("Measured in the simulator of ", build.toolchain, ", on ",
                             counted(best.measured->samples, "held-out sample"), "."),
                         cat("Before the build: ", answer.headline, ".")});
  answer.headline = cat(agreement_text(*best.measured), " agreement with float");
  answer.tone = best.grade == Grade::good ? Tone::good : build.fits() ? Tone::doubtful : Tone::bad;
}

}  // namespace edgewise
