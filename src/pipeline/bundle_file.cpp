#include "pipeline/bundle_file.h"

#include "pipeline/simulator.h"
#include "targets/device_form.h"
#include "tasks/list.h"
#include "tensor/npy.h"
#include "vendors/list.h"

namespace edgewise {
namespace {

/// An NPU segment comes from its own file, which the first release's bundles have too.
Model toolchain_part(const Path& folder, const ListedSegment& segment, std::vector<Path> plugins) {
  const bool is_compiled = segment.device == Device::host && segment.runtime_file;
  ModelOptions own;
  own.file = folder / (is_compiled ? *segment.runtime_file : segment.file);
  own.plugins = std::move(plugins);
  own.parse.cut = is_compiled;
  own.parse.keep_outputs = !is_compiled;
  Reporter unheard;
  return ModelFile(own, unheard).release(Stage::compiled);
}

}  // namespace

BundleFile::BundleFile(const ModelOptions& options, Reporter& reporter)
    : RunnableBundle(
          bundle_at(options.file).value(), read_manifest(options.file).value(),
          [folder = absolute(bundle_at(options.file).value()), plugins = options.plugins](
              const ListedSegment& segment) { return toolchain_part(folder, segment, plugins); }) {
  const ParseFlags& parse = options.parse;
  if (!parse.names.empty() || !parse.tensor_shapes.empty() || parse.decoder || !parse.cut ||
      named_tasks_of(description()).size() < parse.tasks.size() ||
      !options.device.fit.is_default()) {
    throw Error("usage"_code,
                cat("`", folder(), "` is a bundle, so its shapes, cut and placement are fixed"),
                "give those flags to `convert` or `export`");
  }
  try {
    target_ = target_named(manifest().arch);
    require(target_.chip != nullptr, "it is for no NPU");
    apply_flags(shell_.description, options, reporter);
  } catch (const Invalid& cause) {
    fail_as_damaged(cause.what());
  }
  if (options.device.target && options.device.target->chip != target_.chip) {
    throw Error("usage"_code, cat("`", folder(), "` is a bundle for ", target_.name()),
                "leave out --target");
  }
}

std::vector<std::string> BundleFile::npu_stems() const {
  std::vector<std::string> stems;
  for (const ListedSegment& segment : manifest().segments) {
    if (segment.device == Device::npu) stems.push_back(segment.stem());
  }
  return stems;
}

std::vector<Path> BundleFile::paths() const {
  std::vector<Path> paths{folder() / manifest_name};
  for (const ListedSegment& segment : manifest().segments) paths.push_back(folder() / segment.file);
  return paths;
}

std::vector<std::vector<Tensor>> BundleFile::held_out() const try {
  std::vector<std::vector<Tensor>> samples;
  while (manifest().estimate && samples.size() < manifest().estimate->samples) {
    std::vector<Tensor> inputs;
    for (const Port& port : manifest().description.inputs) {
      const std::string name = held_out_name(samples.size(), inputs.size());
      const Type& type = shell_.graph.type(shell_.graph.inputs[inputs.size()]);
      Tensor tensor = from_npy(read_file(folder() / name));
      require(tensor.shape() == type.shape, "`", name, "` does not have the input's shape");
      const bool is_pixels = port.preprocessing && tensor.type().dtype != type.dtype;
      inputs.push_back((is_pixels ? preprocessed(tensor, port) : tensor).converted(type.dtype));
    }
    samples.push_back(std::move(inputs));
  }
  return samples;
} catch (const Invalid& cause) {
  fail_as_damaged(cause.what());
}

std::optional<Error> BundleFile::simulator_obstacle(
    const std::optional<Environment>& environment) const {
  const Toolchain& toolchain = *chip().toolchain;
  if (!toolchain.has_simulator) {
    return Error("no-simulator"_code, cat(toolchain.name, " has no simulator"),
                 "--device cpu computes with the same integers");
  }
  if (!environment) {
    return Error("no-simulator"_code, cat("the toolchain ", toolchain.name, " is not installed"),
                 cat("run ", how_to_install(toolchain)));
  }
  for (const std::string& stem : npu_stems()) {
    if (is_file(compiled_folder() / cat(stem, record_ending))) continue;
    return Error("no-simulator"_code, cat("`", folder(), "` has not been built"),
                 "run `edgewise build` on it");
  }
  return std::nullopt;
}

Npus BundleFile::npus_on(std::optional<RunDevice>& device, Reporter& reporter) const {
  if (!device && has_chip_for(manifest())) device = RunDevice::npu;
  if (device == RunDevice::npu) return load_npus();
  if (device == RunDevice::cpu) return {};
  const Toolchain& toolchain = *chip().toolchain;
  const std::optional<Environment> environment = find_environment(toolchain);
  if (std::optional<Error> obstacle = simulator_obstacle(environment)) {
    if (device) throw std::move(*obstacle);
    reporter.note("no-simulator"_code,
                  cat(obstacle->what(), ", so the bundle runs on the CPU",
                      chip().intake == Intake::integers ? "" : ", in float"),
                  obstacle->diagnostics()[0].help);
    device = RunDevice::cpu;
    return {};
  }
  device = RunDevice::simulator;
  reporter.step(cat("starting the simulator of ", toolchain.name));
  try {
    return simulated_npus(
        *this, chip(),
        std::make_shared<Script>(toolchain, *environment, folder(), compiled_folder(), std::nullopt,
                                 std::span<const std::string>(), Path(), reporter));
  } catch (const Invalid& cause) {
    fail_in_the_simulator(toolchain, cause);
  }
}

}  // namespace edgewise
