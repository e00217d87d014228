// HailoRT's virtual streams, and the plug-in for later chips. Streams are listed backwards, queue a
// few frames, and may have a scale for each feature. With STAND_IN_TYPE=wide they have 16 bits.

#include <edgewise/hailo_plugin.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <utility>

#include "drivers/hailo/abi.h"
#include "network.h"

using namespace edgewise::hailo::abi;
using namespace stand_in;

namespace {

constexpr int invalid_argument = 2;
constexpr size_t boxes_per_class = 100;

std::array<uint32_t, 3> library_version() {
  const std::string text = setting("VERSION", "4.23");
  return {static_cast<uint32_t>(std::stoi(text)), static_cast<uint32_t>(std::stoi(text.substr(2))),
          0};
}

struct Model;

struct Stream {
  Stream(Model& model, const Port& port, std::string name)
      : model(model), port(port), name(std::move(name)) {
    const auto [n, c, h, w] = port.sizes();
    for (size_t i = 0;
         const int64_t size : port.is_turned ? std::array{h, w, c} : std::array{c, h, w}) {
      shape[i++] = size;
    }
    if (port.format == "nv12") shape[0] /= 2;
    type = setting("TYPE") == "wide" && !port.is_image() ? uint16 : uint8;
    size = size_t{shape[0]} * shape[1] * shape[2] * type;
    const float scale = (port.high - port.low) / (type == uint16 ? 65535.0F : 255.0F);
    levels = {port.is_image() ? Levels{0, 1, 0, 255}
                              : Levels{-port.low / scale, scale, port.low, port.high}};
  }

  int64_t place(int64_t index, int64_t c, int64_t y, int64_t x) const {
    return port.is_turned ? (y * shape[1] + x) * shape[2] + c : index;
  }

  Values decode(const std::string& frame) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(frame.data());
    if (port.is_image()) {
      return port.from_pixels([&](int64_t c, int64_t y, int64_t x) {
        if (port.format != "nv12") return bytes[place(0, c, y, x)];
        return bytes[c == 0 ? y * shape[1] + x
                            : (port.shape[2] + y / 2) * shape[1] + x / 2 * 2 + c - 1];
      });
    }
    Values values(port.elements());
    port.for_each([&](int64_t index, int64_t, int64_t c, int64_t y, int64_t x) {
      uint16_t level = 0;
      std::memcpy(&level, bytes + place(index, c, y, x) * type, type);
      values[index] = (static_cast<float>(level) - levels[0].zero_point) * levels[0].scale;
    });
    return values;
  }

  std::string encode(const Values& values) const {
    std::string frame(size, '\0');
    port.for_each([&](int64_t index, int64_t, int64_t c, int64_t y, int64_t x) {
      const int64_t at = place(index, c, y, x);
      const Levels& own = levels[at % std::ssize(levels)];
      const uint16_t level = type == uint16
                                 ? quantized<uint16_t>(values[index], own.scale, own.zero_point)
                                 : quantized<uint8_t>(values[index], own.scale, own.zero_point);
      std::memcpy(&frame[at * type], &level, type);
    });
    return frame;
  }

  Model& model;
  const Port& port;
  std::string name;
  std::array<uint32_t, 3> shape{};
  Type type;
  Order order = nhwc;
  size_t size;
  std::vector<Levels> levels;
  std::deque<std::string> frames;
  ew_hailo_stream plugged{};
};

struct Model {
  explicit Model(std::shared_ptr<Network> own) : network(std::move(own)) {
    for (const Port& port : network->inputs) {
      inputs.emplace_front(*this, port, "net/input_layer" + std::to_string(inputs.size() + 1));
    }
    for (const Port& port : network->outputs) {
      Stream& stream =
          outputs.emplace_front(*this, port, "net/conv" + std::to_string(outputs.size()));
      for (uint32_t c = 1; c < stream.shape[2] && outputs.size() % 2 == 1; ++c) {
        Levels& own_levels = stream.levels.emplace_back(stream.levels[0]);
        own_levels.scale *= 1 + static_cast<float>(c % 3) / 8;
        own_levels.zero_point = -port.low / own_levels.scale;
      }
    }
    if (network->decoder.empty()) return;
    const ew::Model model(network->decoder);
    decoder = std::make_unique<ew::Context>(model);
    classes = ew_model_class_count(model.get());
    while (outputs.size() > 1) outputs.pop_back();
    outputs[0].type = float32;
    outputs[0].order = library_version()[1] < 20 && library_version()[0] == 4 ? nms : nms_by_class;
    outputs[0].size = 4 * classes * (1 + 5 * boxes_per_class);
  }

  /// Packed, with what an earlier frame has left behind them.
  std::string boxes_in(const std::vector<Values>& results) const {
    std::vector<ew_head> heads;
    for (const Values& values : results) {
      const bool after_sigmoid = network->outputs[heads.size()].activation == "sigmoid";
      heads.push_back({values.data(), 4 * values.size(), EW_FLOAT32, EW_NCHW, nullptr, nullptr, 0,
                       0, static_cast<int32_t>(after_sigmoid)});
    }
    const std::vector<ew_result> found = decoder->decode(heads);
    const auto height = static_cast<float>(network->inputs[0].shape[2]);
    const auto width = static_cast<float>(network->inputs[0].shape[3]);
    Values numbers;
    for (size_t class_index = 0; class_index < classes; ++class_index) {
      const size_t count = numbers.size();
      numbers.push_back(0);
      for (const ew_result& one : found) {
        if (static_cast<size_t>(one.class_index) != class_index ||
            numbers[count] == boxes_per_class) {
          continue;
        }
        numbers.insert(numbers.end(), {one.box[1] / height, one.box[0] / width, one.box[3] / height,
                                       one.box[2] / width, one.score});
        ++numbers[count];
      }
    }
    numbers.resize(outputs[0].size / 4, 0.9F);
    return {reinterpret_cast<const char*>(numbers.data()), outputs[0].size};
  }

  void compute() {
    std::vector<Values> values;
    for (Stream& stream : inputs) {
      values.insert(values.begin(), stream.decode(stream.frames.front()));
      stream.frames.pop_front();
    }
    values = network->run(values);
    if (decoder) return outputs[0].frames.push_back(boxes_in(values));
    for (size_t i = 0; i < values.size(); ++i) {
      outputs[i].frames.push_back(outputs[i].encode(values[values.size() - 1 - i]));
    }
  }

  int write(Stream& stream, const void* bytes) {
    const auto is_full = [](const Stream& one) { return one.frames.size() >= 2; };
    if (is_full(stream) || std::ranges::any_of(outputs, is_full)) return timed_out;
    stream.frames.emplace_back(static_cast<const char*>(bytes), stream.size);
    if (std::ranges::any_of(inputs, [](const Stream& one) { return one.frames.empty(); })) return 0;
    if (hangs()) return timed_out;
    compute();
    return 0;
  }

  static int read(Stream& stream, void* bytes) {
    if (stream.frames.empty()) return timed_out;
    stream.frames.front().copy(static_cast<char*>(bytes), stream.size);
    stream.frames.pop_front();
    return 0;
  }

  std::shared_ptr<Network> network;
  std::deque<Stream> inputs;
  std::deque<Stream> outputs;
  std::unique_ptr<ew::Context> decoder;
  size_t classes = 0;
  std::mutex mutex;
};

std::atomic<bool> is_open{false};

Model& model_of(Handle handle) { return *static_cast<Model*>(handle); }
Stream& stream_of(Handle handle) { return *static_cast<Stream*>(handle); }

int open_model(const char* path, Handle* model) {
  const std::shared_ptr<Network> network = Network::open(path);
  if (!network) return invalid_hef;
  if (network->version > static_cast<int>(library_version()[1]) && library_version()[0] == 4) {
    return invalid_hef;
  }
  *model = new Model(network);
  return 0;
}

int check_chip(const Model& model) {
  if (model.network->arch == setting("CHIP", model.network->arch.c_str())) return 0;
  return library_version() < std::array<uint32_t, 3>{4, 23} ? invalid_hef : other_device;
}

int list(const std::deque<Stream>& streams, Type type, Parameters* parameters, size_t* count) {
  if (*count < streams.size()) return 8;
  *count = streams.size();
  for (const Stream& stream : streams) {
    *parameters = {{}, {type, {}, 0}, 10'000, 2, {}};
    stream.name.copy(parameters++->name.data(), 127);
  }
  return 0;
}

int create(std::deque<Stream>& streams, const Parameters* parameters, size_t count,
           Handle* handles) {
  if (count != streams.size()) return invalid_argument;
  for (Stream& stream : streams) {
    const Type type = parameters->format.type;
    if (stream.name != parameters++->name.data() || (type == automatic && stream.type == float32)) {
      return invalid_argument;
    }
    *handles++ = &stream;
  }
  return 0;
}

int describe(Handle handle, StreamInfo* answer) {
  const Stream& stream = stream_of(handle);
  StreamInfo info{{}, {}, 0, {stream.type, stream.order, 0}, {}};
  stream.name.copy(info.name.data(), 127);
  std::ranges::copy(stream.shape, info.words.begin());
  const bool is_short = library_version()[1] < 20;
  if (stream.levels.size() == 1) {
    std::memcpy(&info.words[is_short ? 3 : 4], stream.levels.data(), 16);
  }
  std::memcpy(answer, &info, is_short ? 432 : 436);
  return 0;
}

int give_size(Handle stream, size_t* size) {
  *size = stream_of(stream).size;
  return 0;
}

int set_threshold(Handle stream, ew_option option, float value) {
  const std::lock_guard lock(stream_of(stream).model.mutex);
  stream_of(stream).model.decoder->set_option(option, value);
  return 0;
}

const ew_hailo_stream* plugged(std::deque<Stream>& streams, size_t index) {
  if (index >= streams.size()) return nullptr;
  Stream& own = streams[index];
  own.plugged = {own.name.c_str(), own.type,     own.order, own.shape[0],
                 own.shape[1],     own.shape[2], own.size,  &own.levels[0].zero_point,
                 own.levels.size()};
  return &own.plugged;
}

int run_plugged(Handle handle, void* const* given, void* const* taken, int /*timeout*/) {
  Model& model = model_of(handle);
  const std::lock_guard lock(model.mutex);
  for (Stream& stream : model.inputs) {
    if (reinterpret_cast<uintptr_t>(*given) % 4096 != 0) return invalid_argument;
    if (const int status = model.write(stream, *given++); status != 0) return status;
  }
  for (Stream& stream : model.outputs) Model::read(stream, *taken++);
  return 0;
}

}  // namespace

EXPORT int hailo_get_library_version(std::array<uint32_t, 3>* answer) {
  *answer = library_version();
  return 0;
}

EXPORT const char* hailo_get_status_message(int /*status*/) { return "HAILO_INVALID_ARGUMENT"; }

EXPORT int hailo_scan_devices(void* /*parameters*/, void* /*ids*/, size_t* count) {
  *count = setting("CHIP") == "none" ? 0 : 1;
  return 0;
}

EXPORT int hailo_create_vdevice(void* /*parameters*/, Handle* device) {
  if (const int status = std::stoi(setting("STATUS", "0")); status != 0) return status;
  *device = &is_open;
  return is_open.exchange(true) ? no_device : 0;
}

EXPORT int hailo_release_vdevice(Handle /*device*/) {
  return is_open.exchange(false) ? 0 : invalid_argument;
}
EXPORT int hailo_create_hef_file(Handle* hef, const char* path) { return open_model(path, hef); }

EXPORT int hailo_release_hef(Handle hef) {
  delete &model_of(hef);
  return 0;
}

EXPORT int hailo_configure_vdevice(Handle /*device*/, Handle hef, void* /*parameters*/,
                                   Handle* groups, size_t* count) {
  *groups = hef;
  *count = 1;
  return library_version()[0] == 5 ? 7 : check_chip(model_of(hef));
}

EXPORT int hailo_hef_get_original_names_from_vstream_name(Handle hef, const char* /*group*/,
                                                          const char* name, Name* names,
                                                          size_t* count) {
  for (const Stream& stream : model_of(hef).outputs) {
    if (stream.name == name) stream.port.node.copy((*names = {}).data(), 127);
  }
  *count = 1;
  return 0;
}

EXPORT int hailo_make_input_vstream_params(Handle group, bool /*unused*/, Type type,
                                           Parameters* all, size_t* count) {
  return list(model_of(group).inputs, type, all, count);
}

EXPORT int hailo_make_output_vstream_params(Handle group, bool /*unused*/, Type type,
                                            Parameters* all, size_t* count) {
  return list(model_of(group).outputs, type, all, count);
}

EXPORT int hailo_create_input_vstreams(Handle group, const Parameters* all, size_t count,
                                       Handle* streams) {
  return create(model_of(group).inputs, all, count, streams);
}

EXPORT int hailo_create_output_vstreams(Handle group, const Parameters* all, size_t count,
                                        Handle* streams) {
  return create(model_of(group).outputs, all, count, streams);
}

EXPORT int hailo_release_input_vstreams(const Handle* /*streams*/, size_t /*count*/) { return 0; }
EXPORT int hailo_release_output_vstreams(const Handle* /*streams*/, size_t /*count*/) { return 0; }
EXPORT int hailo_get_input_vstream_info(Handle stream, StreamInfo* answer) {
  return describe(stream, answer);
}
EXPORT int hailo_get_output_vstream_info(Handle stream, StreamInfo* answer) {
  return describe(stream, answer);
}
EXPORT int hailo_get_input_vstream_frame_size(Handle stream, size_t* size) {
  return give_size(stream, size);
}
EXPORT int hailo_get_output_vstream_frame_size(Handle stream, size_t* size) {
  return give_size(stream, size);
}

EXPORT int hailo_get_output_vstream_quant_infos(Handle stream, Levels* levels, size_t* count) {
  const std::vector<Levels>& own = stream_of(stream).levels;
  if (std::exchange(*count, own.size()) < own.size()) return 8;
  std::ranges::copy(own, levels);
  return 0;
}

EXPORT int hailo_vstream_set_nms_score_threshold(Handle stream, float value) {
  return set_threshold(stream, EW_SCORE_THRESHOLD, value);
}

EXPORT int hailo_vstream_set_nms_iou_threshold(Handle stream, float value) {
  return set_threshold(stream, EW_IOU_THRESHOLD, value);
}

EXPORT int hailo_vstream_write_raw_buffer(Handle handle, const void* bytes, size_t size) {
  Stream& stream = stream_of(handle);
  const std::lock_guard lock(stream.model.mutex);
  return size == stream.size ? stream.model.write(stream, bytes) : invalid_argument;
}

EXPORT int hailo_vstream_read_raw_buffer(Handle handle, void* bytes, size_t size) {
  Stream& stream = stream_of(handle);
  const std::lock_guard lock(stream.model.mutex);
  return size == stream.size ? Model::read(stream, bytes) : invalid_argument;
}

const ew_hailo_plugin* ew_hailo_plugin_1() {
  static const ew_hailo_plugin plugin{
      open_model, [](Handle model) { hailo_release_hef(model); },
      [](Handle model, size_t index) { return plugged(model_of(model).inputs, index); },
      [](Handle model, size_t index) { return plugged(model_of(model).outputs, index); },
      run_plugged};
  return &plugin;
}
