// Runs a HEF through HailoRT's InferModel, for the chips that its C interface does not reach.

#include <edgewise/hailo_plugin.h>

#include <deque>
#include <hailo/hailort.hpp>
#include <mutex>
#include <optional>

namespace {

using hailort::InferModel;

struct Side {
  explicit Side(const std::vector<InferModel::InferStream>& own) {
    for (const InferModel::InferStream& stream : own) {
      const auto& scales = levels.emplace_back(stream.get_quant_infos());
      const hailo_3d_image_shape_t shape = stream.shape();
      streams.push_back({names.emplace_back(stream.name()).c_str(), stream.format().type,
                         stream.format().order, shape.height, shape.width, shape.features,
                         stream.get_frame_size(), reinterpret_cast<const float*>(scales.data()),
                         scales.size()});
    }
  }

  const ew_hailo_stream* at(size_t index) const {
    return index < streams.size() ? &streams[index] : nullptr;
  }

  std::deque<std::string> names;
  std::deque<std::vector<hailo_quant_info_t>> levels;
  std::vector<ew_hailo_stream> streams;
};

struct Model {
  std::shared_ptr<hailort::VDevice> device;
  std::shared_ptr<InferModel> model;
  hailort::ConfiguredInferModel configured;
  Side inputs{model->inputs()};
  Side outputs{model->outputs()};
  std::mutex starting{};
};

int open_model(const char* path, void** result) {
  static std::mutex mutex;
  static std::weak_ptr<hailort::VDevice> shared;  // A process can open the chip only once.
  const std::lock_guard lock(mutex);
  std::shared_ptr<hailort::VDevice> device = shared.lock();
  if (!device) {
    auto created = hailort::VDevice::create();
    if (!created) return created.status();
    shared = device = created.release();
  }
  auto model = device->create_infer_model(path);
  if (!model) return model.status();
  auto configured = model.value()->configure();
  if (!configured) return configured.status();
  *result = new Model{device, model.release(), configured.release()};
  return HAILO_SUCCESS;
}

int run_model(void* handle, void* const* inputs, void* const* outputs, int timeout_ms) {
  Model& own = *static_cast<Model*>(handle);
  const std::chrono::milliseconds timeout(timeout_ms);
  std::unique_lock lock(own.starting);
  auto bindings = own.configured.create_bindings();
  if (!bindings) return bindings.status();
  for (const Side* side : {&own.inputs, &own.outputs}) {
    const bool is_input = side == &own.inputs;
    void* const* buffer = is_input ? inputs : outputs;
    for (const ew_hailo_stream& stream : side->streams) {
      auto bound = is_input ? bindings->input(stream.name) : bindings->output(stream.name);
      if (!bound) return bound.status();
      if (const int status = bound->set_buffer({*buffer++, stream.size})) return status;
    }
  }
  if (const int status = own.configured.wait_for_async_ready(timeout)) return status;
  auto job = own.configured.run_async(bindings.value());
  if (!job) return job.status();
  lock.unlock();
  const hailo_status status = job->wait(timeout);
  if (status == HAILO_TIMEOUT) {
    job->detach();
    own.configured.shutdown();  // So that it lets go of the buffers.
  }
  return status;
}

}  // namespace

const ew_hailo_plugin* ew_hailo_plugin_1() {
  static const ew_hailo_plugin plugin{
      open_model, [](void* model) { delete static_cast<Model*>(model); },
      [](void* model, size_t index) { return static_cast<Model*>(model)->inputs.at(index); },
      [](void* model, size_t index) { return static_cast<Model*>(model)->outputs.at(index); },
      run_model};
  return &plugin;
}
