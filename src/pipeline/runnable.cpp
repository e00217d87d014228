#include "pipeline/runnable.h"
#include "pipeline/sizes.h"

namespace edgewise {

Runnable::Runnable(const ModelOptions& options, std::optional<Stage> stage,
                   std::optional<RunDevice> device, bool fuse, Reporter& reporter)
    : device_(device) {
  check_device(options.file, device);
  if (!bundle_at(options.file)) {
    ModelFile file(to_run(options, stage), reporter, stage.value_or(Stage::compiled));
    const Stage own = stage.value_or(file.default_stage());
    const std::vector<Model> smaller = smaller_sizes_at(file, own);
    runner_ = std::make_unique<Runner>(file.release(own), own, fuse, smaller);
    paths_ = file.paths();
    return;
  }
  if (stage || !fuse) {
    throw Error("usage"_code, "a bundle has no stages, and shows no inner layers",
                "give model.ewa for --stage and --dump-layers");
  }
  bundle_ = std::make_unique<BundleFile>(options, reporter);
  npus_ = bundle_->npus_on(device_, reporter);
  runner_ = bundle_->runner(npus_);
  paths_ = bundle_->paths();
}

}  // namespace edgewise
