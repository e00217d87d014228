#include "pipeline/bundling.h"

#include "pipeline/yardstick.h"
#include "quantize/quantizer.h"

namespace edgewise {
namespace {

const UserConfig* config_for_the_chip(const Job& job, Reporter& reporter) {
  if (job.configs.empty() && job.file.choices().had_config) {
    reporter.warn("config-unused"_code,
                  cat("`", job.options.model.file,
                      "` was made with a config or a model script, whose "
                      "settings for the vendor's compiler this bundle lacks"),
                  "give that file again");
  }
  const UserConfig* own = nullptr;
  for (const auto& config : job.configs) {
    if (config->vendor == job.target().chip->vendor) {
      own = config.get();
    } else {
      config->name_unused(reporter);
    }
  }
  return own;
}

/// Where the input's format loses more than quantization, more bits would not help.
void blame_the_format(const Fidelity& estimate, const Fidelity& in_float, Reporter& reporter) {
  constexpr double noticeable_db = 20;
  if (!in_float.sqnr_db || *in_float.sqnr_db > std::min(*estimate.sqnr_db + 3, noticeable_db)) {
    return;
  }
  reporter.warn("bundle-choice"_code,
                cat("the chip takes images with subsampled colours, which alone leaves the float "
                    "model only ",
                    fixed_text(*in_float.sqnr_db, 1), " dB SQNR on these samples"),
                "give --input-type rgb, unless the camera's frames are subsampled anyway");
}

void hold_out_samples(const Job& job, Bundle& bundle, Reporter& reporter) {
  const SampleSet held =
      held_out_of(job.samples.value(), job.options.quantize.effort.value_or(Effort::normal));
  Yardstick::Samples samples;
  while (samples.size() < held.size()) samples.push_back(held.load(samples.size()).inputs);
  const Runner in_float(job.file, Stage::parsed);
  const Yardstick yardstick(in_float, samples, job.options.threads);
  const auto seen = mapped(samples, std::bind_front(&Bundle::as_seen, &bundle));
  Reporter unheard;
  const Fidelity estimate =
      yardstick.measure(Runner(job.file, Stage::compiled), seen, true, unheard);
  if (estimate.sqnr_db) {
    blame_the_format(estimate, yardstick.measure(in_float, seen, true, unheard), reporter);
  }
  bundle.hold_out(samples, estimate);
}

}  // namespace

void write_bundle(const Job& job, bool is_quantized, std::span<const PrecisionRequest> precisions,
                  const Path& folder, OutputFiles& files, Reporter& reporter) {
  const ModelFile& file = job.file;
  const Chip* chip = job.target().chip;
  if (chip == nullptr) reject("a bundle needs an NPU");
  const Intake intake = chip->intake;
  BundleOptions options{job.target(), &file.source(), job.samples ? &*job.samples : nullptr,
                        config_for_the_chip(job, reporter), precisions};
  options.threads = job.options.threads;
  options.takes_tensors = job.options.model.camera.featuremap;
  Model model =
      is_quantized && intake == Intake::integers ? file.at(Stage::quantized) : file.placed();
  model.graph = pruned(std::move(model.graph));
  std::optional<Scales> scales;
  if (is_quantized && intake != Intake::integers) {
    options.scales = &scales.emplace(
        carry_back(model.graph, file.at(Stage::optimized).graph, file.at(Stage::quantized).graph,
                   intake == Intake::fitted ? Weights::fitted : Weights::equalized,
                   job.samples.value(), job.options.threads));
  }
  Bundle bundle(std::move(model), options, {folder, all_chips()}, files);
  bundle.pack(reporter);
  if (scales && !bundle.npu_pieces().empty()) hold_out_samples(job, bundle, reporter);
  bundle.finish();
}

}  // namespace edgewise
