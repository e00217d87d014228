#pragma once

#include <atomic>
#include <cstring>

#include "drivers/rdk/abi.h"
#include "network.h"

// What libdnn is on every board. The chip's memory is apart from the CPU's cache, which only a
// flush brings together. Outputs are listed backwards.

namespace stand_in {

inline constexpr int32_t invalid_argument = -6000001;

template <class Memory>
char* on_the_chip(const Memory& memory) {
  return reinterpret_cast<char*>(memory.physical_address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Memory, class Size>
int32_t allocate(Memory* memory, Size size) {
  *memory = {reinterpret_cast<uint64_t>(new char[size]), new char[size], size};
  std::memset(on_the_chip(*memory), 0x55, size);
  std::memset(memory->address, 0x33, size);
  return 0;
}

int32_t flush(const auto* memory, int32_t how) {
  if (how == 2) std::memcpy(on_the_chip(*memory), memory->address, memory->size);
  if (how == 1) std::memcpy(memory->address, on_the_chip(*memory), memory->size);
  return how == 1 || how == 2 ? 0 : invalid_argument;
}

int32_t release(const auto* memory) {
  delete[] on_the_chip(*memory);
  delete[] static_cast<char*>(memory->address);
  return 0;
}

/// Its work is done only when it is waited for. Too many that are not released are an error.
struct Task {
  static inline std::atomic<int> count{0};
  std::function<void()> work;
  bool is_submitted = false;

  static int32_t make(void** task, std::function<void()> work, bool is_submitted) {
    if (++count > 32) return -6000009;
    *task = new Task{std::move(work), is_submitted};
    return 0;
  }
  static int32_t wait(void* task, int32_t timeout) {
    if (timeout <= 0 || !static_cast<Task*>(task)->is_submitted) return invalid_argument;
    if (hangs()) return edgewise::rdk::abi::dnn::timed_out;
    static_cast<Task*>(task)->work();
    return 0;
  }
  static int32_t release(void* task) {
    --count;
    delete static_cast<Task*>(task);
    return 0;
  }
};

/// One of the library's inputs or outputs.
struct Listed {
  const Port* port;
  std::string name;
  std::vector<float> scales;
  std::vector<uint8_t> shifts;
};

struct Pack {
  std::shared_ptr<Network> network;
  std::vector<Listed> inputs;
  std::vector<Listed> outputs;
  const char* name = "main";

  /// Each of the two libraries has its own.
  void list();
};

inline Pack& pack_of(void* handle) { return *static_cast<Pack*>(handle); }

}  // namespace stand_in

// NOLINTBEGIN(misc-definitions-in-headers): each library has one file that includes this.
EXPORT const char* hbDNNGetVersion() {
  static const std::string version = stand_in::setting("VERSION", "1.24.5_(3.15.55 HBRT)");
  return version.c_str();
}

EXPORT int32_t hbDNNInitializeFromFiles(void** pack, const char** paths, int32_t /*count*/) {
  namespace dnn = edgewise::rdk::abi::dnn;
  const auto network = stand_in::Network::open(*paths);
  if (!network) return dnn::invalid_model;
  if (network->arch != stand_in::setting("CHIP", network->arch.c_str()) ||
      std::string(hbDNNGetVersion()).starts_with("1.18")) {
    return dnn::incompatible_model;
  }
  *pack = new stand_in::Pack{network, {}, {}};
  stand_in::pack_of(*pack).list();
  return 0;
}

EXPORT int32_t hbDNNRelease(void* pack) {
  delete &stand_in::pack_of(pack);
  return 0;
}

EXPORT int32_t hbDNNGetModelNameList(const char*** names, int32_t* count, void* pack) {
  *names = &stand_in::pack_of(pack).name;
  *count = 1;
  return 0;
}

EXPORT int32_t hbDNNGetModelHandle(void** model, void* pack, const char* name) {
  *model = pack;
  return std::strcmp(name, "main") == 0 ? 0 : stand_in::invalid_argument;
}

EXPORT int32_t hbDNNGetInputCount(int32_t* count, void* model) {
  *count = static_cast<int32_t>(stand_in::pack_of(model).inputs.size());
  return 0;
}

EXPORT int32_t hbDNNGetOutputCount(int32_t* count, void* model) {
  *count = static_cast<int32_t>(stand_in::pack_of(model).outputs.size());
  return 0;
}

EXPORT int32_t hbDNNGetInputName(const char** name, void* model, int32_t index) {
  *name = stand_in::pack_of(model).inputs.at(index).name.c_str();
  return 0;
}

EXPORT int32_t hbDNNGetOutputName(const char** name, void* model, int32_t index) {
  *name = stand_in::pack_of(model).outputs.at(index).name.c_str();
  return 0;
}
// NOLINTEND(misc-definitions-in-headers)
