// edgewise-rt: `run`, `bench` and `verify` with the runtime alone. See docs/devices.md.

#include <iostream>

#include "base/json.h"
#include "base/reflect.h"
#include "base/signals.h"
#include "board/arguments.h"
#include "device/deployed.h"
#include "device/frame_timing.h"
#include "runtime/results.h"
#include "runtime/second_stage.h"
#include "video/play.h"

namespace edgewise::board {
namespace {

class PlainReporter final : public Reporter {
 public:
  void step(std::string_view activity) override { std::cerr << printable(activity) << '\n'; }

 protected:
  void show(const Diagnostic& one) override {
    std::cerr << cat(one.severity, "[", one.code, "]: ", printable(one.message),
                     "\n  help: ", printable(one.help), "\n");
  }
};

std::string line_for(const VideoFrame& frame, const std::string& input, const Description& model) {
  std::vector<std::string> parts = mapped(frame.findings.classes, [&](const RankedClass& found) {
    return cat(model.label(found.class_index), " ", fixed_text(found.score, 2));
  });
  for (const Detection& found : frame.findings.detections) {
    parts.push_back(cat(found.track ? cat("#", *found.track, " ") : "",
                        model.label(found.class_index), " ", fixed_text(found.score, 2), " ",
                        mapped(found.box, [](float edge) { return fixed_text(edge, 0); }),
                        found.then ? " " + found.then->caption : ""));
  }
  if (parts.empty()) parts = {caption_of(frame.findings, model)};
  return printable(cat(input, " frame ", frame.index, ": ", join(parts)));
}

class Command {
 public:
  Command(const Arguments& arguments, Reporter& reporter)
      : arguments_(arguments),
        reporter_(reporter),
        model_(arguments.words[1], arguments.words[0] == "verify"
                                       ? arguments.device.value_or(RunDevice::npu)
                                       : arguments.device),
        text_(arguments.json || arguments.json_lines ? std::cerr : std::cout) {
    text_ << device_line(model_.device, runtime_of(model_.npus));
    put(answer, "device", model_.device);
    if (model_.device == RunDevice::npu) put(answer, "runtime", runtime_of(model_.npus));
  }

  void run() {
    VideoOptions options = arguments_.video;
    options.decode.only = classes_named(arguments_.classes, model_.description());
    std::optional<Deployed> second;
    std::optional<SecondStage> stage;
    if (const std::optional<Path>& path = arguments_.then) {
      second.emplace(*path, bundle_at(*path) ? arguments_.device : std::nullopt);
      options.decode.then = &stage.emplace(model_.description(), *second->program);
    }
    for (const std::string& source : std::span(arguments_.words).subspan(2)) run(source, options);
  }

  void bench() {
    require_one_image(model_.description());
    const Port& port = model_.description().inputs[0];
    const Camera camera = camera_to_time(port);
    const Tensor image = synthetic_input(port, {});
    const std::string bytes =
        frame_like({Camera().sized(image.shape()[1], image.shape()[0]), image.bytes()}, camera);
    const Frame frame(camera, bytes);
    const auto [whole, overhead, rate] =
        time_frames(*model_.program, frame, arguments_.video.threads, arguments_.runs);

    put(answer, "frame_latency_ms", whole);
    put(answer, "frame_overhead", overhead);
    put(answer, "frames_per_second", rate);
    text_ << cat("From a frame of ", camera.width, "x", camera.height, " in ", camera.format,
                 " to results: ", fixed_text(whole.median, 2),
                 " ms in the median, of which the network takes ",
                 fixed_text(whole.median / (1 + overhead), 2),
                 "\nWith several frames at once, as in a video: ", fixed_text(rate, 1),
                 " a second\n");
  }

  bool verify() {
    const std::vector<SegmentTest> tests = model_.test();
    for (const SegmentTest& test : tests) text_ << test.text() << '\n';
    report(tests, reporter_);
    const bool passed = std::ranges::all_of(tests, &SegmentTest::passed);
    put(answer, "passed", passed);
    put(answer, "segments", tests);
    return passed;
  }

  Document answer;

 private:
  void run(const std::string& source, const VideoOptions& options) {
    const Description& model = model_.description();
    VideoRun video(*model_.program, source, options);
    Path path;
    std::optional<Annotation> annotation;
    const auto keep = [&] { rename(annotation->path, path); };
    if (const std::optional<Path>& folder = arguments_.output) {
      create_directories(*folder);
      path = *folder / annotated_name(source);
      const auto letterer = [&](int32_t class_index, const std::string& before,
                                const std::string& after, double zoom) {
        return dotted(before + (class_index < 0 ? "" : model.label(class_index)) + after, zoom);
      };
      annotation = {cat(path, ".part"), letterer, keep};
    }
    const auto print = [&](const VideoFrame& frame) {
      std::cout << (arguments_.json_lines
                        ? to_json(result_json(video.name(), Moment{frame.index, frame.time},
                                              frame.findings, model))
                        : line_for(frame, video.name(), model))
                << '\n'
                << std::flush;
    };
    text_ << play(video, model, annotation ? &*annotation : nullptr, print, reporter_).text()
          << '\n';
    if (annotation) text_ << "Wrote " << printable(path.string()) << '\n';
  }

  const Arguments& arguments_;
  Reporter& reporter_;
  Deployed model_;
  std::ostream& text_;
};

int run_program(std::span<char*> words) {
  static Supervisor supervisor;
  cancel_on_signals(supervisor);
  const Supervisor::Scope scope(&supervisor);
  PlainReporter reporter;
  Document answer;
  int status = 0;
  try {
    const std::optional<Arguments> arguments = read_arguments(words);
    if (!arguments) return 0;
    Command command(*arguments, reporter);
    if (arguments->words[0] == "run") command.run();
    if (arguments->words[0] == "bench") command.bench();
    if (arguments->words[0] == "verify" && !command.verify()) status = 1;
    answer = std::move(command.answer);
  } catch (const std::exception&) {
    for (Diagnostic& diagnostic : current_failure()) reporter.add(std::move(diagnostic));
    status = 2;
  } catch (const Interrupted&) {
    status = 2;
  }
  die_if_signalled();
  put(answer, "diagnostics", reporter.diagnostics());
  if (contains(words, std::string_view("--json"))) std::cout << to_json(answer) << '\n';
  return std::cout.flush() ? status : 2;
}

}  // namespace
}  // namespace edgewise::board

int main(int argc, char** argv) { return edgewise::board::run_program({argv, argv + argc}); }
