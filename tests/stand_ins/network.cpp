#include "network.h"

#include <atomic>
#include <fstream>
#include <iomanip>
#include <numeric>
#include <sstream>

namespace stand_in {

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv((std::string("STAND_IN_") + name).c_str());
  return value != nullptr ? value : fallback;
}

bool hangs() {
  static std::atomic<int> runs{0};
  return runs++ >= std::stoi(setting("HANG", "1000000000"));
}

void log(const std::string& line) {
  std::ofstream(setting("LOG", "/dev/null"), std::ios::app) << line + "\n";
}

int64_t Port::elements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

std::array<int64_t, 4> Port::sizes() const {
  if (shape.size() == 4) return {shape[0], shape[1], shape[2], shape[3]};
  return {1, 1, elements() / shape.back(), shape.back()};
}

void Port::for_each(
    const std::function<void(int64_t, int64_t, int64_t, int64_t, int64_t)>& visit) const {
  const auto [items, channels, height, width] = sizes();
  for (int64_t row = 0, index = 0; row < items * channels * height; ++row) {
    const int64_t n = row / height / channels;
    for (int64_t x = 0; x < width; ++x) visit(index++, n, row / height % channels, row % height, x);
  }
}

Values Port::from_pixels(const std::function<int(int64_t, int64_t, int64_t)>& component) const {
  Values values(elements());
  for_each([&](int64_t index, int64_t, int64_t c, int64_t y, int64_t x) {
    const int64_t colour = is_bgr ? 2 - c : c;
    auto pixel = static_cast<float>(component(format == "bgr" ? 2 - colour : colour, y, x));
    if (format == "nv12") {
      const auto own = [&](int part, int black, float swing) {
        return static_cast<float>(component(part, y, x) - black) *
               (is_full_range ? 1 : 255 / swing);
      };
      const float luma = own(0, is_full_range ? 0 : 16, 219);
      const float u = own(1, 128, 224);
      const float v = own(2, 128, 224);
      pixel = std::array{luma + 1.402F * v, luma - 0.344136F * u - 0.714136F * v,
                         luma + 1.772F * u}[colour];
    }
    values[index] = (std::clamp(pixel, 0.0F, 255.0F) - mean[c]) / deviation[c];
  });
  return values;
}

std::shared_ptr<Network> Network::read(const std::string& text) {
  std::istringstream words(text);
  auto network = std::make_shared<Network>();
  std::string magic;
  std::string path;
  words >> magic >> network->arch >> network->version >> network->is_faulty_ >> std::quoted(path) >>
      std::quoted(network->decoder);
  if (!words || magic != "stand-in") return nullptr;
  const ew::Model model(path);
  network->context_ = std::make_unique<ew::Context>(model);
  const auto read_ports = [&](const std::vector<ew_tensor>& tensors, std::vector<Port>& ports) {
    for (const ew_tensor& tensor : tensors) {
      Port& port = ports.emplace_back();
      port.shape.assign(tensor.shape, tensor.shape + tensor.rank);
      words >> std::quoted(port.name) >> std::quoted(port.node) >> port.is_turned >> port.low >>
          port.high >> port.activation >> port.format >> port.is_full_range >> port.is_bgr;
      for (int c = 0; c < 3; ++c) words >> port.mean[c] >> port.deviation[c];
    }
  };
  read_ports(model.inputs(), network->inputs);
  read_ports(model.outputs(), network->outputs);
  return words ? network : nullptr;
}

std::shared_ptr<Network> Network::open(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return read(text.str());
}

std::vector<Values> Network::run(const std::vector<Values>& given) {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < given.size(); ++i) {
    context_->set_input(i, given[i].data(), given[i].size());
  }
  context_->run();
  std::vector<Values> results;
  for (const Port& port : outputs) {
    Values& values = results.emplace_back(context_->copy_output<float>(results.size()));
    // As a chip that has one stride wrong.
    if (is_faulty_) {
      std::rotate(values.begin(), values.begin() + std::ssize(values) / 3 + 1, values.end());
    }
    if (port.activation != "sigmoid") continue;
    for (float& value : values) value = 1 / (1 + std::exp(-value));
  }
  return results;
}

}  // namespace stand_in
