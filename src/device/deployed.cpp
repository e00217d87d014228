#include "device/deployed.h"

#include "runtime/model_file.h"

namespace edgewise {
namespace {

CompiledModel read_model_bytes(std::string_view bytes, const Path& path) {
  if (!looks_like_compiled_model(bytes)) {
    throw Error("wrong-file-kind"_code, cat("`", path, "` is not a compiled model"),
                "give the model.ewm that `edgewise convert` or `edgewise compile` writes");
  }
  return read_compiled_model(bytes, path);
}

}  // namespace

void check_device(const Path& path, std::optional<RunDevice> device) {
  if (bundle_at(path) || device.value_or(RunDevice::cpu) == RunDevice::cpu) return;
  throw Error("usage"_code, cat("--device ", *device, " runs a bundle, and `", path, "` is none"),
              bundle_at(path / "bundle")
                  ? cat("give `", path / "bundle", "`")
                  : "give the folder `bundle` that `convert --target` has written");
}

Deployed::Deployed(const Path& path, std::optional<RunDevice> wanted) {
  check_device(path, wanted);
  const std::optional<Path> folder = bundle_at(path);
  if (!folder) {
    std::optional<CompiledModel> opened = open_compiled_model(path);
    adopt(opened ? std::move(*opened) : read_model_bytes(read_file(path), path));
    return;
  }
  if (wanted == RunDevice::simulator) {
    throw Error("no-simulator"_code, "the board's runtime has no simulators",
                "use the full program `edgewise`");
  }
  bundle = std::make_unique<RunnableBundle>(*folder);
  if (wanted ? wanted == RunDevice::npu : has_chip_for(bundle->manifest())) device = RunDevice::npu;
  if (device == RunDevice::npu) npus = bundle->load_npus();
  program = bundle->program(npus);
}

Deployed::Deployed(std::string_view bytes) { adopt(read_model_bytes(bytes, "bytes")); }

void Deployed::adopt(CompiledModel model) {
  std::vector<Model> smaller = std::move(model.smaller);
  program = std::make_unique<Program>(std::move(model), true, std::move(smaller));
  if (program->engine() != nullptr) return;
  throw Error("file-damaged"_code, "the model's graph is not compiled",
              "remake it with `edgewise compile`");
}

std::vector<SegmentTest> Deployed::test() const {
  if (device == RunDevice::npu) return self_test(*bundle, npus, device);
  throw Error("usage"_code, "the self-test is for a bundle on the NPU, and this runs on the CPU",
              "run it on the board");
}

}  // namespace edgewise
