#pragma once

#include <cstring>

#include "drivers/driver.h"
#include "drivers/rdk/abi.h"

namespace edgewise::rdk {

// What the libraries of all boards share.

inline constexpr const char* how_to_update =
    "update the board's packages with `sudo apt update && sudo apt install hobot-dnn`";

bool is_present();

/// A compiled file in libdnn.
class DnnModel : public NpuModel {
 public:
  DnnModel(const CompiledSegment& segment, bool is_s100);
  DnnModel(const DnnModel&) = delete;
  DnnModel& operator=(const DnnModel&) = delete;
  ~DnnModel() override;

  void check(int32_t status, std::string_view purpose) const;
  /// Likewise, for the end of a run.
  void check_run(int32_t status) const;
  std::vector<std::string> names(const abi::Side& side) const;

  /// With room to spare, in case this release's are larger than we know.
  template <class Properties>
  Properties properties(const abi::Side& side, size_t index) const {
    std::array<Properties, 4> room{};
    check(library[side.properties](room.data(), handle, static_cast<int32_t>(index)),
          "describe a port");
    return room[0];
  }

  const CompiledSegment segment;
  const Library platform;  ///< For memory and tasks.
  const Library library;
  abi::Handle handle = nullptr;

 private:
  [[noreturn]] void fail_to_load(int32_t status) const;

  std::string version_;
  abi::Handle pack_ = nullptr;
};

/// `type` counts from the 4-bit integers. Throws Invalid.
Element element_of(int32_t type);

template <size_t Most>
Shape shape_of(const abi::Dims<Most>& dims) {
  require(dims.rank >= 0 && dims.rank <= max_rank, "it has ", dims.rank, " axes");
  return {dims.sizes.begin(), dims.sizes.begin() + dims.rank};
}

template <class Zero>
void set_scales(NativeTensor& tensor, const abi::Scales<Zero>& scales, int32_t axis) {
  if (scales.count > 0) tensor.scales.assign(scales.values, scales.values + scales.count);
  if (scales.zero_count > 0) {
    tensor.zero_points.assign(scales.zeros, scales.zeros + scales.zero_count);
  }
  if (scales.count > 1 || scales.zero_count > 1) tensor.channel_axis = axis;
}

/// Holds a run's tensors in cached memory. `Api` has the types and functions of one library.
template <class Api>
class DnnContext : public NpuContext {
 public:
  explicit DnnContext(const DnnModel& model) : model_(model) {}
  DnnContext(const DnnContext&) = delete;
  DnnContext& operator=(const DnnContext&) = delete;
  ~DnnContext() override {
    for (auto* tensors : {&given_, &taken_}) {
      for_each_memory(*tensors, [&](auto& memory) { model_.platform[Api::free](&memory); });
    }
  }

  void run() override {
    flush(given_, abi::clean);
    abi::Handle task = nullptr;
    int32_t status = Api::start(model_, task, given_.data(), taken_.data());
    if (status == 0) status = model_.platform[Api::wait](task, 1000 * npu_timeout);
    if (task != nullptr) model_.platform[Api::release_task](task);
    model_.check_run(status);
    flush(taken_, abi::invalidate);
  }

 protected:
  using Tensor = typename Api::Tensor;

  /// The chip wants padding to be zero.
  std::byte* allocate(Tensor& tensor, int64_t bytes, size_t plane = 0) {
    auto& memory = tensor.memories[plane];
    model_.check(Api::allocate(model_, memory, bytes), "allocate");
    std::memset(memory.address, 0, bytes);
    // Or the zeros could leave the cache later, over what the chip has written.
    model_.check(model_.platform[Api::flush](&memory, abi::clean), "flush a cache");
    return static_cast<std::byte*>(memory.address);
  }

  const DnnModel& model_;
  std::vector<Tensor> given_;  ///< In the library's order, like `taken_`.
  std::vector<Tensor> taken_;

 private:
  static void for_each_memory(std::vector<Tensor>& tensors, auto visit) {
    for (Tensor& tensor : tensors) {
      for (auto& memory : tensor.memories) {
        if (memory.address != nullptr) visit(memory);
      }
    }
  }

  void flush(std::vector<Tensor>& tensors, int32_t how) {
    for_each_memory(tensors, [&](auto& memory) {
      model_.check(model_.platform[Api::flush](&memory, how), "flush a cache");
    });
  }
};

/// `Context` has a `bind`, which may throw Invalid.
template <class Context, bool IsS100>
struct ModelFor final : DnnModel {
  explicit ModelFor(const CompiledSegment& segment) : DnnModel(segment, IsS100) {}

  std::unique_ptr<NpuContext> make_context() override try {
    auto context = std::make_unique<Context>(*this);
    context->bind();
    return context;
  } catch (const Invalid& cause) {
    segment.fail_as_different(cause.what());
  }
};

}  // namespace edgewise::rdk
