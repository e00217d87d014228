#include "commands/doctor.h"

#include <utility>

#include "data/file_types.h"
#include "diagnose/doctor/input_views.h"
#include "report/segments.h"
#include "tasks/detect/faults/decoder_faults.h"

namespace edgewise {
namespace {

class Examination {
 public:
  Examination(const Subject& subject, const DoctorOptions& options, Reporter& reporter)
      : file_(subject.file),
        stage_(subject.stage()),
        stated_(subject.stated()),
        options_(options),
        reporter_(reporter),
        model_(subject.model()),
        set_(gather_trial_set(model_, options, reporter)),
        trials_(model_, stage_, set_, options.threads) {}

  Diagnosis run() {
    if (options_.detections || options_.decoder_settings) {
      require_detector(model_.description, options_.model.file);
    }
    // Bad files are refused before the long search.
    std::optional<GivenDetections> given;
    std::map<size_t, std::vector<Detection>> by_sample;
    std::optional<Dumps> dumped;
    std::vector<Cause> of_settings;
    if (options_.detections) by_sample = pair_up(given.emplace(*options_.detections));
    if (auto path = options_.device_input) dumped.emplace(std::array{cat(*path)}, DumpFlags());
    if (options_.decoder_settings) {
      of_settings = examine_settings(*options_.decoder_settings, model_.description, reporter_);
    }

    result_.camera = set_.frames ? set_.frames->camera : model_.description.inputs[0].camera;
    if (set_.frames) add("the frames", set_.frames->causes);
    check_preprocessing();
    if (dumped) check_input(dumped->all);
    if (options_.decoder_settings) add("the decoder's settings", of_settings);
    if (given) check_detections(by_sample, given->has_classes);
    if (result_.causes.empty()) check_quantization();
    return std::move(result_);
  }

 private:
  const Preprocessing& preprocessing() const { return result_.preprocessing.front().preprocessing; }

  void add(const char* part, std::span<const Cause> causes) {
    result_.checked.emplace_back(part);
    append(result_.causes, causes);
  }

  void check_preprocessing() {
    result_.ranked_by = set_.ranked_by;
    const bool too_few = set_.ranked_by == RankedBy::confidence && trials_.images() < 8;
    if (stated_ && (too_few || set_.ranked_by == RankedBy::nothing)) {
      reporter_.note("check-skipped"_code, "the stated preprocessing is taken to be right",
                     "to test it, give a folder of images with --labels, or --reference");
      result_.ranked_by = RankedBy::nothing;
      result_.preprocessing = {{*stated_, "as stated"}};
      return;
    }
    if (set_.ranked_by == RankedBy::nothing) {
      throw Error("no-metric"_code,
                  cat("no decoder is known for the outputs of `", options_.model.file, "`"),
                  "give your framework's outputs for an image with --reference");
    }
    if (set_.ranked_by == RankedBy::confidence) {
      reporter_.warn("check-skipped"_code,
                     "without labels or a reference, the ranking is a guess from the model's "
                     "confidence, and the resize is not tested",
                     "add --labels or --reference");
    }
    if (file_.kind() == FileKind::compiled) {
      reporter_.note("check-skipped"_code,
                     "a quantized model clips inputs outside its calibration range",
                     "give the archive or the source model to try all ranges");
    }
    PreprocessingVerdict verdict =
        search_preprocessings(trials_, stated_, set_.ranked_by, reporter_);
    result_.preprocessing = std::move(verdict.ranking);
    for (Cause& cause : verdict.causes) {
      if (file_.last_stage() < Stage::quantized || cause.fault == Fault::unexplained) continue;
      cause.remedy += ", and convert the model again";
    }
    if (stated_ || !verdict.causes.empty()) add("the stated preprocessing", verdict.causes);
  }

  void check_input(std::span<const Dump> dumps) {
    if (dumps.size() != 1) {
      throw Error("tensor-mismatch"_code,
                  cat("--device-input has ", counted(dumps.size(), "tensor")),
                  "give one file with one input");
    }
    Port port = model_.description.inputs[0];
    port.preprocessing = preprocessing();
    add("the board's input",
        examine_input(views_of_input(dumps[0], options_.device_input_type, port), set_.samples,
                      port, options_.threads, reporter_));
  }

  std::map<size_t, std::vector<Detection>> pair_up(const GivenDetections& given) const try {
    std::vector<Path> paths(set_.samples.size());
    for (size_t i = 0; i < paths.size(); ++i) paths[i] = set_.samples.path(i);
    std::vector<int64_t> ids;
    if (options_.data.labels && !is_directory(*options_.data.labels) &&
        !is_yaml_file(*options_.data.labels)) {
      ids.reserve(set_.truths.size());
      for (const Truth& truth : set_.truths) ids.push_back(truth.id);
    }
    return given.among(paths, ids);
  } catch (const Invalid& cause) {
    throw Error("detections-invalid"_code,
                cat("in `", options_.detections.value(), "`, ", cause.what()),
                "name each image by its path from --images, or for COCO's ids give --labels");
  }

  /// With no entries at all, the board has found nothing in any image.
  void check_detections(const std::map<size_t, std::vector<Detection>>& given, bool has_classes) {
    constexpr size_t most_images = 16;
    const Runner runner(model_, stage_);
    Session session(runner, options_.threads);
    // The board has used the stated preprocessing, right or wrong.
    const Preprocessing used = stated_.value_or(preprocessing());
    std::vector<DecodedImage> images;
    for (const size_t index : set_.order) {
      if ((!given.contains(index) && !given.empty()) || images.size() == most_images) continue;
      const Sample sample = sample_for(set_.image(index), model_, used);
      session.run(sample.inputs, false);
      images.emplace_back(model_.description, session.planar_heads(), sample.placement.value(),
                          given.empty() ? std::vector<Detection>() : given.at(index));
    }
    if (images.empty()) {
      throw Error("detections-invalid"_code, "none of the images that have detections can be used",
                  "give --images a folder of those images alone");
    }
    add("the detections", {});
    if (auto cause = examine_detections(std::move(images), has_classes)) {
      result_.causes.push_back(std::move(*cause));
    }
  }

  std::optional<std::string> quantization_loss() {
    constexpr size_t few = 8;
    if (set_.ranked_by == RankedBy::labels) {
      const size_t count = std::min(trials_.scores(preprocessing()).size(), 16 * few);
      Trials quantized(file_.at(Stage::compiled), Stage::compiled, set_, options_.threads);
      quantized.extend({&preprocessing(), 1}, count);
      const Lead lead(trials_.scores(preprocessing()), quantized.scores(preprocessing()));
      if (lead.sigmas < 3 || lead.share < 0.1) return std::nullopt;
      return cat(quantized.figure(preprocessing(), count), " instead of ",
                 trials_.figure(preprocessing(), count), " in float, on ", counted(count, "image"));
    }
    std::vector<Sample> samples(std::min(few, set_.order.size()));
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i] = sample_for(set_.image(set_.order[i]), model_, preprocessing());
    }
    const auto run = [&](Stage stage) {
      return StageRun(file_.at(stage), stage, false, samples, options_.threads);
    };
    Agreement agreement;
    compare_stages(run(Stage::compiled), run(Stage::optimized), true, agreement);
    if (agreement.snr_db() >= tolerance::rounding) return std::nullopt;
    return cat("its SQNR against float is only ", fixed_text(agreement.snr_db(), 1), " dB");
  }

  void check_quantization() {
    if (file_.kind() != FileKind::archive || file_.last_stage() < Stage::quantized) return;
    add("the quantization", {});
    const std::optional<std::string> evidence = quantization_loss();
    if (!evidence) return;
    result_.causes.push_back(
        {Fault::quantization, "the float model works, and the quantized one does not", *evidence,
         cat("run `edgewise analyze ", shell_word(options_.model.file.string()), " --calib ",
             shell_word(options_.data.images.string()), "` for the layers and a fix")});
  }

  const ModelFile& file_;
  Stage stage_;
  std::optional<Preprocessing> stated_;
  const DoctorOptions& options_;
  Reporter& reporter_;
  Model model_;
  TrialSet set_;
  Trials trials_;
  Diagnosis result_;
};

}  // namespace

std::string Diagnosis::flags() const {
  return cat(preprocessing.front().preprocessing.flags(), camera ? " " + camera->flags() : "",
             decoder ? cat(" --decoder ", *decoder) : "");
}

Diagnosis diagnose_model(const DoctorOptions& options, Reporter& reporter) {
  if (options.device_input_type && !options.device_input) {
    throw Error("usage"_code, "--dtype describes --device-input", "give that too, or leave it out");
  }
  Reporter held_back;  // What it hears is outdated if a decoder is found.
  std::optional<Subject> subject(std::in_place, options.model, held_back);
  const std::optional<std::string> decoder = likeliest_decoder(subject->file, options);
  DoctorOptions settled = options;
  if (decoder) {
    settled.model.parse.decoder = decoder;
    reporter.note("decoder-inferred"_code,
                  cat("the model has no tail, and does best with --decoder ", *decoder));
    subject.emplace(settled.model, reporter);
  } else {
    for (const Diagnostic& diagnostic : held_back.diagnostics()) reporter.add(diagnostic);
  }
  Diagnosis diagnosis = Examination(*subject, settled, reporter).run();
  diagnosis.decoder = decoder;
  return diagnosis;
}

}  // namespace edgewise
