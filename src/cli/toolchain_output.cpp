#include "cli/output.h"
#include "cli/terminal.h"
#include "report/build.h"

namespace edgewise::cli {
namespace {

Document measured_json(const std::optional<Fidelity>& measured) {
  Document json = to_document(measured);
  if (measured) put(json, "device", RunDevice::simulator);
  return json;
}

Document route_json(const Route& route) {
  Document json;
  put(json, "name", route.name);
  put(json, "outcome", route.grade);
  put(json, "measured", measured_json(route.measured));
  return json;
}

Document build_json(const VendorBuild& build) {
  const BuildRecord& record = build.best().record;
  Document json;
  put(json, "toolchain", build.toolchain);
  put(json, "version", build.version);
  put(json, "route", build.best().name);
  put(json, "routes", mapped(build.routes, route_json));
  put(json, "estimate", build.estimate);
  put(json, "layers", record.layers);
  put(json, "cycles", record.cycles);
  put(json, "latency_ms", record.latency_ms);
  put(json, "memory_traffic", record.memory_traffic);
  put(json, "log", build.log);
  return json;
}

}  // namespace

void put_build(Document& json, const VendorBuild* build) {
  put(json, "built", build != nullptr ? build->built : std::vector<Path>());
  put(json, "measured", build != nullptr ? measured_json(build->best().measured) : Document());
  put(json, "build", build != nullptr ? build_json(*build) : Document());
}

Document as_json(const VendorBuild& result) {
  Document json;
  put_build(json, &result);
  return json;
}

void print(std::ostream& out, const VendorBuild& result) {
  for (const Table& table : describe(result)) print(out, table);
  print_files(out, result.built);
}

void print(std::ostream& out, std::optional<RunDevice> device, std::string_view runtime) {
  if (device) out << device_line(*device, runtime);
}

Document as_json(const ToolchainList& result) {
  Document json;
  put(json, "toolchains", result.toolchains);
  return json;
}

void print(std::ostream& out, const ToolchainList& result) {
  Table table{"Toolchains", {{"name", "installed", "targets", "path"}}};
  for (const auto& [name, targets, installed, version, path] : result.toolchains) {
    table.rows.push_back(
        {name, installed ? version.value_or("yes") : "no", join(targets), path.value_or("-")});
  }
  print(out, table);
}

}  // namespace edgewise::cli
