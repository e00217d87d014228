#include "device/frame_timing.h"

namespace edgewise {
namespace {

double frames_per_second(const Program& program, const Frame& frame, int threads, int runs) {
  std::deque<Session> sessions = parallel_sessions(program, threads);
  for (Session& session : sessions) session.predict(frame, {});
  ThreadPool pool(static_cast<int>(sessions.size()));
  const Clock::time_point start = Clock::now();
  pool.for_each(runs, [&](int64_t, int thread) { sessions[thread].predict(frame, {}); });
  return 1000 * runs / milliseconds_since(start);
}

}  // namespace

Camera camera_to_time(const Port& input) {
  if (input.camera) return input.camera->sized(input.camera->width, input.camera->height);
  return {PixelFormat::nv12, YuvRange::video, Layout::nhwc, 1920, 1080};
}

std::string frame_like(const Frame& image, const Camera& camera) {
  const Tensor pixels = stretched(image, {camera.width, camera.height});
  const std::span<const uint8_t> rgb = pixels.values<uint8_t>();
  return capture({camera.width, camera.height, {rgb.begin(), rgb.end()}}, camera);
}

FrameTime time_frames(const Program& program, const Frame& frame, int threads, int runs) {
  Session session(program, threads);
  const Placement placement = place(frame.size(), program.model().description.inputs[0]);
  std::vector<double> overheads;
  const Latency whole = measure(runs, [&] {
    const Clock::time_point start = Clock::now();
    const ConstView input = session.prepare(frame);
    const Clock::time_point read = Clock::now();
    session.run(Inputs(&input, 1), false);
    const double network = milliseconds_since(read);
    session.decode(placement, {});
    overheads.push_back(milliseconds_since(start) / network - 1);
  });
  return {whole, summarize(std::move(overheads)).median,
          frames_per_second(program, frame, threads, runs)};
}

}  // namespace edgewise
