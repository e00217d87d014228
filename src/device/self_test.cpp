#include "device/self_test.h"

#include <cmath>
#include <numeric>
#include <random>

#include "device/chain.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

using Random = std::minstd_rand;

int64_t below(Random& random, int64_t bound) { return static_cast<int64_t>(random() >> 4) % bound; }

/// Overlapping discs and bars of ever smaller sizes, which have the statistics of photographs.
/// Colours change only at even positions, so NV12 loses none.
Tensor dead_leaves(int64_t height, int64_t width, Random& random) {
  Tensor image({DType::uint8, {height, width, 3}, {}});
  const std::span<uint8_t> rgb = image.mutable_values<uint8_t>();
  std::ranges::fill(rgb, 120);
  for (int64_t leaf = 0; leaf < 600; ++leaf) {
    const int64_t across = 2 + (width + below(random, 2 * width)) / (8 + leaf / 2) * 2;
    const int64_t down = 2 + (height + below(random, 2 * height)) / (8 + leaf / 2) * 2;
    const int64_t left = below(random, width + across) / 2 * 2 - across;
    const int64_t top = below(random, height + down) / 2 * 2 - down;
    const int64_t grey = 10 + below(random, 150);
    const std::array colour{grey + below(random, 56), grey + below(random, 40),
                            grey + below(random, 56)};
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + down, height); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + across, width); ++x) {
        const int64_t u = 200 * (x / 2 * 2 - left) / across - 100;
        const int64_t v = 200 * (y / 2 * 2 - top) / down - 100;
        if (leaf % 3 != 0 && u * u + v * v > 10'000) continue;
        const int64_t shade = (200 + u + v) / 13 + below(random, 6);
        for (int c = 0; c < 3; ++c) rgb[3 * (y * width + x) + c] = colour[c] + shade;
      }
    }
  }
  return image;
}

/// The mean, and the mean square about it.
std::pair<double, double> moments_of(std::span<const float> values) {
  const auto count = static_cast<double>(std::max<size_t>(values.size(), 1));
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const float value : values) squares += (value - mean) * (value - mean);
  return {mean, squares / count};
}

/// What the chip gives, before anything that it has applied is undone.
Tensor as_given(NativeTensor output) {
  Tensor values(Type::float32(output.shape));
  output.applied = Applied::nothing;
  output.read(values.mutable_view().as<float>());
  return values;
}

/// What a chip that has applied that should give.
Tensor as_expected(const Tensor& in_float, Applied applied) {
  Tensor result(in_float.converted(DType::float32).view());
  const std::span<float> values = result.mutable_values<float>();
  if (applied == Applied::nothing || values.empty()) return result;
  const float peak = std::ranges::max(values);
  for (float& x : values) {
    x = applied == Applied::sigmoid ? 1 / (1 + std::exp(-x)) : std::exp(x - peak);
  }
  if (applied == Applied::sigmoid) return result;
  const auto total = static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0));
  for (float& value : values) value /= total;
  return result;
}

/// Offsets would flatter a chip, so only the spread within each channel of a map is signal. It
/// counts as at least a few of the output's `step`, since rounding alone can take all of a smaller
/// one.
double signal_of(const Tensor& expected, Layout layout, double step) {
  const auto [mean, variance] = moments_of(expected.values<float>());
  double within = variance;
  if (expected.shape().rank() == 4) {
    const Tensor planes = layout == Layout::nchw ? expected : transposed(expected, nhwc_to_nchw());
    const int64_t area = planes.shape().part(2, 4).product();
    within = area > 1 ? 0 : variance;
    for (int64_t at = 0; area > 1 && at < planes.elements(); at += area) {
      within += moments_of(planes.values<float>().subspan(at, area)).second *
                static_cast<double>(area) / static_cast<double>(planes.elements());
    }
  }
  return std::max({within, (variance + mean * mean) / 400, 4 * step * step});
}

double sqnr_of(const Tensor& found, const Tensor& expected, double signal) {
  constexpr double best_db = 99;
  require(found.elements() == expected.elements(), "a tensor of its self-test has another shape");
  double noise = 0;
  for (int64_t i = 0; i < found.elements(); ++i) {
    noise += std::pow(found.values<float>()[i] - expected.values<float>()[i], 2);
  }
  if (noise == 0) return best_db;
  const double db = 10 * std::log10(signal * static_cast<double>(found.elements()) / noise);
  return db > -best_db ? std::min(db, best_db) : -best_db;
}

/// Whether each that is well above the threshold is among the others.
bool are_among(const Findings& some, const Findings& others, float threshold) {
  return std::ranges::all_of(some.detections, [&](const Detection& found) {
    return found.score < threshold + 0.25F ||
           std::ranges::any_of(others.detections, [&](const Detection& other) {
             return other.class_index == found.class_index && overlap(other.box, found.box) > 0.5F;
           });
  });
}

class SelfTest {
 public:
  explicit SelfTest(const RunnableBundle& bundle)
      : bundle_(bundle),
        inputs_(self_test_inputs(bundle)),
        in_float_(bundle, {}, available_threads()) {
    in_float_.run(views_of(inputs_), Until::outputs, {});
  }

  NpuSegment run(const ListedSegment& segment, std::shared_ptr<NpuModel> model) const {
    NpuSegment npu(bundle_, segment, std::move(model));
    in_float_.feed(npu, segment, 0);
    npu.context().run();
    return npu;
  }

  SegmentTest compare(const ListedSegment& segment, const NpuSegment& npu, RunDevice device) const {
    // docs/devices.md gives the reasons for these.
    constexpr double against_float_db = 0;
    constexpr double slack_db = 6;
    constexpr double enough_db = 30;
    SegmentTest worst{segment.stem(), "float", {}};
    for (size_t i = 0; i < npu.outputs().size(); ++i) {
      const NativeTensor& output = npu.outputs()[i];
      const double step = output.element > Element::float16 ? std::ranges::max(output.scales) : 0;
      Tensor expected = as_expected(
          Tensor(in_float_.tensor(segment.outputs[i])).item(0, segment.repeat), output.applied);
      const DeviceTensor& listed = segment.device_io.outputs[i];
      const double signal = signal_of(expected, listed.file_layout.value_or(Layout::nchw), step);
      SegmentTest test{segment.stem(), "float", segment.outputs[i], {}, against_float_db};
      const Path stored = bundle_.compiled_folder() / self_test_output(segment.stem(), i);
      if (device == RunDevice::npu && is_file(stored)) {
        const Tensor simulated = from_npy(read_file(stored)).converted(DType::float32);
        test.against = name_of(RunDevice::simulator);
        test.needs_db = std::clamp(sqnr_of(simulated, expected, signal) - slack_db,
                                   against_float_db, enough_db);
        expected = simulated;
      }
      test.sqnr_db = sqnr_of(as_given(output), expected, signal);
      test.passed = test.sqnr_db >= test.needs_db;
      if (i == 0 || *test.sqnr_db - *test.needs_db < *worst.sqnr_db - *worst.needs_db) worst = test;
    }
    return worst;
  }

  SegmentTest compare_boxes(const ListedSegment& segment, const Findings& found) const {
    const DeviceNms& nms = segment.device_io.nms.value();
    const std::vector<ConstView> heads =
        mapped(bundle_.shell().graph.heads, [&](ValueId id) { return in_float_.result(id); });
    const Findings expected =
        bundle_.description().decode({heads, {}}, {nms.score_threshold, nms.iou_threshold, {}});
    return {segment.stem(),
            "float",
            "boxes",
            {},
            {},
            are_among(found, expected, nms.score_threshold) &&
                are_among(expected, found, nms.score_threshold)};
  }

 private:
  const RunnableBundle& bundle_;
  std::vector<Tensor> inputs_;
  SegmentChain in_float_;
};

}  // namespace

Tensor synthetic_input(const Port& port, const Type& type, const Tensor* like) {
  // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): it must be the same each time.
  Random random;
  if (port.preprocessing) return dead_leaves(port.image_size()[1], port.image_size()[2], random);
  if (element_size(type.dtype) > 1 && !type.is_real()) return Tensor(type);  // It may be an index.
  auto [mean, variance] = type.is_real() ? std::pair(0.5, 0.08) : std::pair(64.0, 1300.0);
  if (like != nullptr) {
    std::tie(mean, variance) = moments_of(like->converted(DType::float32).values<float>());
  }
  Tensor noise(Type::float32(type.shape));
  for (float& value : noise.mutable_values<float>()) {
    const double even = static_cast<double>(below(random, 2001) - 1000) / 1000;
    value = static_cast<float>(mean + std::sqrt(3 * variance) * even);
  }
  return noise.converted(type.dtype);
}

std::vector<Tensor> self_test_inputs(const RunnableBundle& bundle) try {
  std::vector<Tensor> inputs;
  for (const Port& port : bundle.manifest().description.inputs) {
    const Graph& graph = bundle.shell().graph;
    const Type& type = graph.type(graph.inputs[inputs.size()]);
    const Path file = bundle.folder() / self_test_input(inputs.size());
    const Tensor stored = is_file(file) ? from_npy(read_file(file)) : synthetic_input(port, type);
    if (!port.preprocessing) {
      require(stored.shape() == type.shape, "`", file, "` has the shape ", stored.shape());
      inputs.push_back(stored.converted(type.dtype));
      continue;
    }
    const auto [height, width, channels] = stored.shape().as<3>();
    const Tensor item =
        preprocess({Camera().sized(width, height), stored.bytes()}, port, type.dtype);
    std::string bytes;
    for (int32_t i = 0; i < port.items; ++i) bytes += item.bytes();
    inputs.emplace_back(type, bytes);
  }
  return inputs;
} catch (const Invalid& cause) {
  bundle.fail_as_damaged(cause.what());
}

std::vector<std::vector<Tensor>> self_test_outputs(const RunnableBundle& bundle, const Npus& npus) {
  const SelfTest test(bundle);
  std::vector<std::vector<Tensor>> outputs(npus.size());
  for (size_t index = 0; index < npus.size(); ++index) {
    if (!npus[index]) continue;
    outputs[index] =
        mapped(test.run(bundle.manifest().segments[index], npus[index]).outputs(), as_given);
  }
  return outputs;
}

std::vector<SegmentTest> self_test(const RunnableBundle& bundle, const Npus& npus,
                                   RunDevice device) try {
  const SelfTest test(bundle);
  std::vector<SegmentTest> results;
  for (size_t index = 0; index < npus.size(); ++index) {
    if (!npus[index]) continue;
    const ListedSegment& segment = bundle.manifest().segments[index];
    const NpuSegment npu = test.run(segment, npus[index]);
    const std::optional<Findings> found = npu.findings();
    results.push_back(found ? test.compare_boxes(segment, *found)
                            : test.compare(segment, npu, device));
  }
  if (results.empty()) {
    throw Error("bundle-incomplete"_code, cat("`", bundle.folder(), "` has no NPU segment to test"),
                "`check` says why no part of the model runs on the chip");
  }
  return results;
} catch (const Invalid& cause) {
  bundle.fail_as_damaged(cause.what());
}

std::string SegmentTest::text() const {
  return cat(segment, passed ? " agrees with " : " differs from ", against == "float" ? "" : "the ",
             against,
             sqnr_db ? cat(": ", fixed_text(*sqnr_db, 1), " dB SQNR in `", printable(output),
                           "`, which needs ", fixed_text(needs_db.value(), 1))
                     : " in its boxes, which are all that it gives");
}

void report(std::span<const SegmentTest> tests, Reporter& reporter) {
  for (const SegmentTest& test : tests) {
    if (!test.passed) reporter.warn("device-differs"_code, test.text(), cat(SegmentTest::remedy));
  }
}

}  // namespace edgewise
