#include "commands/bench.h"

#include <deque>
#include <fstream>

#include "data/noise.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise {
namespace {

/// Unlike getrusage, this does not start from the peak of the parent process.
std::optional<int64_t> peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (int64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  return std::nullopt;
}

std::optional<FrameTime> time_the_camera(const Runnable& model, const Sample& sample,
                                         const BenchOptions& options) {
  const Description& description = model.runner().model().description;
  const Port& port = description.inputs[0];
  if (!takes_one_image(description) || options.batch > 1 || !(port.camera || model.bundle())) {
    return std::nullopt;
  }
  const Camera camera = camera_to_time(port);
  const std::string bytes = sample.image ? frame_like(sample.image->frame(), camera)
                                         : std::string(camera.frame_bytes(), '\x80');
  const Frame frame(camera, bytes);
  return time_frames(model.runner(), frame, options.threads, options.runs);
}

/// Runs the samples of a batch side by side, in contexts that share the runner's weights.
class Crew {
 public:
  Crew(const Runner& runner, int batch, int threads)
      : batch_(batch), pool_(std::min(batch, threads)) {
    while (std::ssize(sessions_) < pool_.size()) {
      sessions_.emplace_back(runner, threads_each(threads));
    }
  }

  int threads_each(int threads) const { return threads / pool_.size(); }

  /// A chip gets its image once, as pixels.
  std::vector<ConstView> feed(const Sample& sample, const Description& model) {
    std::vector<ConstView> inputs = views_of(sample.inputs);
    if (!takes_one_image(model)) return inputs;
    const Image image = seen_in(sample.inputs[0], model.inputs[0]);
    for (Session& session : sessions_) {
      if (session.take_frame(0, Frame(image))) inputs[0] = {inputs[0].type(), nullptr};
    }
    return inputs;
  }

  void run(FunctionRef<void(Session&)> work) {
    pool_.for_each(batch_, [&](int64_t, int thread) { work(sessions_[thread]); });
  }

 private:
  int batch_;
  ThreadPool pool_;
  std::deque<Session> sessions_;
};

}  // namespace

BenchResult bench_model(const BenchOptions& options, Reporter& reporter) {
  BenchResult result;
  const std::optional<int64_t> resident = peak_resident_bytes();
  const Clock::time_point start = Clock::now();
  const bool is_bundle = bundle_at(options.model.file).has_value();
  if (is_bundle && options.profile) {
    throw Error("usage"_code, "a bundle shows no inner layers",
                "leave out --profile, or give a segment's .ewm");
  }
  const Runnable runnable(options.model, is_bundle ? std::nullopt : std::optional(Stage::compiled),
                          options.device, true, reporter);
  const Runner& runner = runnable.runner();
  Crew crew(runner, options.batch, options.threads);
  result.load_ms = milliseconds_since(start);

  const Model& model = runner.model();
  const std::optional<int64_t> loaded = peak_resident_bytes();
  const Sample sample = options.samples.empty()
                            ? noise_for(model)
                            : SampleSet(model, options.samples, reporter).load(0);
  const std::optional<int64_t> fed = peak_resident_bytes();
  const std::vector<ConstView> inputs =
      is_bundle ? crew.feed(sample, model.description) : views_of(sample.inputs);
  result.latency = measure(options.runs,
                           [&] { crew.run([&](Session& session) { session.run(inputs, true); }); });
  // Without what reading the sample took, which is the caller's in an application.
  if (resident) result.memory_bytes = *loaded - *resident + *peak_resident_bytes() - *fed;
  if (!model.description.decoders.empty()) {
    result.decoded = measure(options.runs, [&] {
      crew.run([&](Session& session) {
        session.run(inputs, false);
        session.decode(sample.placement, {});
      });
    });
  }
  result.frame = time_the_camera(runnable, sample, options);

  result.runs = options.runs;
  result.threads = options.threads;
  result.batch = options.batch;
  result.isa = kernels::selected_kernels().name;
  result.device = runnable.device();
  result.runtime = runtime_of(runnable.npus());
  if (is_bundle) return result;

  const runtime::Engine& engine = *runner.engine();
  result.macs = cost_of(engine.graph()).macs;
  result.peak_gmacs = runtime::measure_peak(engine.kernels());
  result.arena_bytes = engine.arena_bytes();
  result.live_bytes = engine.live_bytes();
  if (options.profile) {
    result.layers = profile_layers(engine, sample, crew.threads_each(options.threads), options.runs,
                                   result.peak_gmacs);
  }
  return result;
}

}  // namespace edgewise
