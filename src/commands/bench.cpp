#include "commands/bench.h"

#include <deque>
#include <fstream>

#include "data/noise.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise {
namespace {

Latency measure(int runs, FunctionRef<void()> work) {
  constexpr int warm_up_runs = 2;
  for (int run = 0; run < warm_up_runs; ++run) work();
  std::vector<double> times;
  while (std::ssize(times) < runs) {
    const Clock::time_point start = Clock::now();
    work();
    times.push_back(milliseconds_since(start));
  }
  return summarize(std::move(times));
}

/// Unlike getrusage, this does not start from the peak of the parent process.
std::optional<int64_t> peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (int64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  return std::nullopt;
}

/// The image as the camera would give it, at the camera's size.
std::string frame_like(const std::optional<SampleImage>& image, const Camera& camera) {
  if (!image) return std::string().assign(camera.frame_bytes(), '\x80');
  const Port stretched{{}, {1, camera.height, camera.width, 3}, {}, Layout::nhwc, Preprocessing{}};
  const Tensor pixels = preprocess(image->frame(), stretched, DType::uint8);
  const std::span<const uint8_t> rgb = pixels.values<uint8_t>();
  return capture({camera.width, camera.height, {rgb.begin(), rgb.end()}}, camera);
}

FrameTime measure_frames(const Runner& runner, Sample sample, const BenchOptions& options) {
  const Port& port = runner.model().description.inputs[0];
  const Camera camera = port.camera->sized(port.camera->width, port.camera->height);
  const std::string bytes = frame_like(sample.image, camera);
  sample.placement = place({camera.width, camera.height}, port);
  Session session(runner, options.threads);
  FrameReader reader(port, sample.inputs[0].type().dtype);
  std::vector<double> overheads;
  const Latency whole = measure(options.runs, [&] {
    const Clock::time_point start = Clock::now();
    const Tensor input = reader.read(Frame(camera, bytes), session.pool()).reshaped(port.shape);
    const Clock::time_point read = Clock::now();
    session.run({&input, 1}, false);
    const double network = milliseconds_since(read);
    session.decode(sample.placement, {});
    overheads.push_back(milliseconds_since(start) / network - 1);
  });
  return {whole, summarize(std::move(overheads)).median};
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
  const Runner runner(ModelFile(to_run(options.model), reporter).release(Stage::compiled),
                      Stage::compiled);
  Crew crew(runner, options.batch, options.threads);
  result.load_ms = milliseconds_since(start);

  const Model& model = runner.model();
  const std::optional<int64_t> loaded = peak_resident_bytes();
  const Sample sample = options.samples.empty()
                            ? noise_for(model)
                            : SampleSet(model, options.samples, reporter).load(0);
  const std::optional<int64_t> fed = peak_resident_bytes();
  result.latency = measure(
      options.runs, [&] { crew.run([&](Session& session) { session.run(sample.inputs, true); }); });
  // Without what reading the sample took, which is the caller's in an application.
  if (resident) result.memory_bytes = *loaded - *resident + *peak_resident_bytes() - *fed;
  if (!model.description.decoders.empty()) {
    result.decoded = measure(options.runs, [&] {
      crew.run([&](Session& session) {
        session.run(sample.inputs, false);
        session.decode(sample.placement, {});
      });
    });
  }
  if (const auto& inputs = model.description.inputs;
      inputs.size() == 1 && inputs[0].camera && inputs[0].items == 1 && options.batch == 1) {
    result.frame = measure_frames(runner, sample, options);
  }

  const runtime::Engine& engine = *runner.engine();
  result.runs = options.runs;
  result.isa = engine.kernels().name;
  result.threads = options.threads;
  result.batch = options.batch;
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
