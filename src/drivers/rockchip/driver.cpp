#include "drivers/rockchip/driver.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <mutex>
#include <utility>

#include "drivers/rockchip/abi.h"

namespace edgewise::rockchip {
namespace {

constexpr std::string_view how_to_update =
    "copy librknnrt.so to /usr/lib from the toolkit's repository, rknpu2/runtime/Linux; "
    "installing a Python wheel does not replace it";

Library open_library() { return {{"librknnrt.so", "librknnmrt.so"}, cat(how_to_update)}; }

/// It answers questions only once it has loaded a model, but its file says it too.
std::string version_in_file(const Library& library) {
  constexpr std::string_view label = "rt version: ";
  const std::string bytes = read_file(library.path());
  for (size_t at = 0; (at = bytes.find(label, at)) != std::string::npos;) {
    at += label.size();
    const Version version = version_in(std::string_view(bytes).substr(at));
    if (version[0] > 0) return join(version, ".");
  }
  return "";
}

int cores_of(std::string_view arch) {
  if (arch == "rk3588") return 3;
  return arch == "rk3576" ? 2 : 1;
}

class RknnModel final : public NpuModel {
 public:
  explicit RknnModel(const CompiledSegment& segment)
      : segment(segment), cores(cores_of(segment.arch)) {
    library.require_open();
    version_ = version_in_file(library);
    // Earlier ones have other structures under the same names.
    if (!version_.empty() && version_in(version_) < Version{1, 3}) fail_as_outdated();
    std::string bytes = read_file(segment.file);
    const int status = library[abi::init](&first_, bytes.data(), bytes.size(), 0, nullptr);
    if (status != 0) fail_to_load(status);
    abi::Versions versions{};
    library[abi::query](first_, abi::versions, &versions, sizeof versions);
    version_ = join(version_in(text_in(versions.library)), ".");
    runtime = cat("librknnrt ", version_, ", driver ", text_in(versions.driver));
    contexts = cores + 1;
  }
  RknnModel(const RknnModel&) = delete;
  RknnModel& operator=(const RknnModel&) = delete;
  ~RknnModel() override { library[abi::destroy](first_); }

  std::unique_ptr<NpuContext> make_context() override;

  /// The others share the first one's weights.
  abi::Context lend() {
    const std::lock_guard lock(mutex_);
    abi::Context context = first_;
    if (is_lent_) check(library[abi::dup_context](&first_, &context), "share the model");
    is_lent_ = true;
    ++lent;
    return context;
  }

  void take_back(abi::Context context) {
    const std::lock_guard lock(mutex_);
    --lent;
    if (context == first_) {
      is_lent_ = false;
    } else {
      library[abi::destroy](context);
    }
  }

  void check(int status, std::string_view purpose) const {
    if (status != 0) fail(status, purpose);
  }

  [[noreturn]] void fail(int status, std::string_view purpose) const {
    const std::string message = cat("librknnrt ", version_, " cannot ", purpose, " for `",
                                    segment.file, "` (error ", status, ")");
    if (status == abi::timed_out) {
      throw Error("device-failed"_code, message + ": the NPU has timed out",
                  "see `dmesg`; an overloaded or hot board does this, and so does an old driver");
    }
    throw Error("device-failed"_code, message,
                status == abi::no_memory ? "free some memory, or use a smaller model"
                                         : "its own message above, and `dmesg`, say more");
  }

  const Library library = open_library();
  const CompiledSegment segment;
  const int cores;
  std::atomic<int> lent{0};

 private:
  [[noreturn]] void fail_as_outdated() const {
    throw Error(
        "device-version"_code,
        cat("librknnrt ", version_, " in `", library.path(), "` is too old for `", segment.file,
            "`, which needs that of RKNN-Toolkit2 ", segment.compiler_version.value_or("2")),
        cat(how_to_update));
  }

  [[noreturn]] void fail_to_load(int status) const {
    const std::string chips = system_text("/proc/device-tree/compatible");
    // Its chip may be the twin of ours, as the RK3568 is of the RK3566.
    const bool is_other = chips.find("rockchip,r") != std::string::npos &&
                          chips.find(segment.arch.substr(0, 5)) == std::string::npos;
    if (status == abi::other_platform || is_other) {
      throw Error("device-mismatch"_code,
                  cat("`", segment.file, "` is built for the ", segment.arch, ", and ",
                      this_board(), " has another chip"),
                  "convert the model with the --target that /proc/device-tree/compatible names");
    }
    if (status == abi::unavailable || status == abi::driver_differs) {
      throw Error(
          status == abi::unavailable ? "device-missing"_code : "device-version"_code,
          cat("librknnrt ", version_, " cannot use the kernel's NPU driver (error ", status, ")"),
          "`dmesg | grep rknpu` gives its version; install the vendor's current kernel");
    }
    const Version needed = version_in(segment.compiler_version.value_or("2"));
    if (status != abi::no_memory && !version_.empty() && version_in(version_) < needed) {
      fail_as_outdated();
    }
    if (status == abi::invalid_model) segment.fail_as_different("librknnrt finds it damaged");
    fail(status, "load the model");
  }

  std::string version_;
  abi::Context first_ = 0;
  std::mutex mutex_;
  bool is_lent_ = false;
};

Shape shape_of(const abi::Attribute& tensor) {
  return {tensor.dims.begin(), tensor.dims.begin() + std::min<uint32_t>(tensor.rank, max_rank)};
}

/// A map gets its axes in NCHW order. `channels` counts where the native shape does not tell.
NativeTensor native_form(const abi::Attribute& tensor, int64_t channels) {
  constexpr std::array elements{Element::float32, Element::float16, Element::int8,  Element::uint8,
                                Element::int16,   Element::uint16,  Element::int32, Element::int32,
                                Element::int64,   Element::uint8};
  require(static_cast<size_t>(tensor.type) < elements.size(), "it has the type ", int{tensor.type});
  const Shape shape = shape_of(tensor);
  const bool is_blocked = tensor.format == abi::nc1hwc2 && shape.rank() == 5;
  const bool is_nhwc = tensor.format == abi::nhwc && shape.rank() == 4;
  Shape padded = shape;
  if (is_blocked || is_nhwc) {
    int64_t& width = padded[shape.rank() - 2];
    width = std::max<int64_t>(width, tensor.width_stride);
  }
  check_shape(padded);
  NativeTensor native = NativeTensor::dense(elements[tensor.type], padded);
  native.shape = shape;
  if (is_nhwc) native = native.permuted(nhwc_to_nchw());
  if (is_blocked) {
    const Strides strides = native.strides;
    require(shape[4] > 0 && channels <= shape[1] * shape[4], "it has the native shape ", shape);
    native.shape = {shape[0], channels, shape[2], shape[3]};
    native.strides = {strides[0], strides[4], strides[2], strides[3]};
    native.channel_axis = 1;
    native.lanes = shape[4];
    native.plane_stride = strides[1];
  }
  if (tensor.type == abi::float16 || tensor.type == abi::float32) return native;
  if (tensor.quantization == abi::power_of_two) {
    native.scales = {std::ldexp(1.0F, -tensor.fraction_bits)};
  }
  if (tensor.quantization == abi::affine) {
    native.scales = {tensor.scale};
    native.zero_points = {static_cast<float>(tensor.zero_point)};
  }
  return native;
}

/// The chip reads and writes our buffers in its own layouts, and the library sees to the caches.
class RknnContext final : public NpuContext {
 public:
  explicit RknnContext(RknnModel& model)
      : model_(model), library_(model.library), context_(model.lend()) {}
  RknnContext(const RknnContext&) = delete;
  RknnContext& operator=(const RknnContext&) = delete;
  ~RknnContext() override {
    for (abi::Memory* memory : memories_) library_[abi::destroy_mem](context_, memory);
    model_.take_back(context_);
  }

  void bind() try {
    abi::Counts counts{};
    model_.check(library_[abi::query](context_, abi::counts, &counts, sizeof counts),
                 "count ports");
    const DeviceIo& io = model_.segment.io;
    for (const size_t index : places(io.inputs, abi::input, counts.inputs)) {
      inputs.push_back({bind_input(index, io.inputs[inputs.size()])});
    }
    for (const size_t index : places(io.outputs, abi::output, counts.outputs)) {
      abi::Attribute tensor = attribute(abi::native_output, index);
      const abi::Attribute plain = attribute(abi::output, index);
      const int64_t channels = plain.dims[plain.format == abi::nhwc ? 3 : 1];
      outputs.push_back(attach(tensor, native_form(tensor, channels), io.outputs[outputs.size()]));
    }
  } catch (const Invalid& cause) {
    model_.segment.fail_as_different(cause.what());
  }

  void run() override {
    // Alone it spreads each layer over all cores. Beside others it takes whichever is free.
    const int mask = model_.lent > 1 ? 0 : (1 << model_.cores) - 1;
    if (model_.cores > 1 && std::exchange(mask_, mask) != mask) {
      model_.check(library_[abi::set_core_mask](context_, mask), "choose cores");
    }
    model_.check(library_[abi::run](context_, nullptr), "run");
  }

 private:
  abi::Attribute attribute(abi::Query which, size_t index) const {
    abi::Attribute tensor{};
    tensor.index = index;
    model_.check(library_[abi::query](context_, which, &tensor, sizeof tensor), "describe a port");
    return tensor;
  }

  std::vector<size_t> places(std::span<const DeviceTensor> wanted, abi::Query side,
                             uint32_t count) const {
    std::vector<std::string> names;
    while (names.size() < count) names.push_back(text_in(attribute(side, names.size()).name));
    return model_.segment.places(wanted, names);
  }

  NativeTensor bind_input(size_t index, const DeviceTensor& wanted) {
    abi::Attribute tensor = attribute(abi::native_input, index);
    // As bytes, the chip normalizes and quantizes an image itself.
    tensor.passes_through = wanted.image ? 0 : 1;
    if (wanted.image) tensor.type = abi::uint8;
    const bool is_map = wanted.shape.rank() == 4;
    NativeTensor native = native_form(
        tensor, with_rank(wanted.shape, std::max(wanted.shape.rank(), 2))[is_map ? 3 : 1]);
    if (is_map && native.shape.rank() == 4) native = native.permuted(nchw_to_nhwc());
    if (wanted.image) {
      native.scales = {1};
      native.zero_points = {0};
    }
    return attach(tensor, std::move(native), wanted);
  }

  NativeTensor attach(abi::Attribute& tensor, NativeTensor native, const DeviceTensor& wanted) {
    const uint32_t bytes = std::max(tensor.size, tensor.size_with_stride);
    native = model_.segment.fitted(native, bytes, wanted);
    abi::Memory* memory = library_[abi::create_mem](context_, bytes);
    model_.check(memory == nullptr ? abi::no_memory : 0, "allocate");
    memories_.push_back(memory);
    native.data = static_cast<std::byte*>(std::memset(memory->address, 0, bytes));
    model_.check(library_[abi::set_io_mem](context_, memory, &tensor), "take a buffer");
    return native;
  }

  RknnModel& model_;
  const Library& library_;
  abi::Context context_;
  std::vector<abi::Memory*> memories_;
  int mask_ = -1;
};

std::unique_ptr<NpuContext> RknnModel::make_context() {
  auto context = std::make_unique<RknnContext>(*this);
  context->bind();
  return context;
}

bool is_present() {
  return is_there("/dev/rknpu") || is_there("/sys/bus/platform/drivers/RKNPU") || open_library();
}

}  // namespace

Driver driver() { return {{"rk", "rv"}, "compiled", ".rknn", is_present, load_as<RknnModel>}; }

}  // namespace edgewise::rockchip
