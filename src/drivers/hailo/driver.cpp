#include "drivers/hailo/driver.h"

#include <edgewise/hailo_plugin.h>
#include <atomic>
#include <cstring>
#include <mutex>

#include "drivers/hailo/hef.h"

namespace edgewise::hailo {
namespace {

using Owned = std::shared_ptr<void>;

/// Through the C interface. All contexts share its streams, which keep frames in their order.
class StreamedHef final : public Hef {
 public:
  explicit StreamedHef(const CompiledSegment& segment) : Hef(segment, 4), device_(open_device()) {
    abi::Handle hef = nullptr;
    check(library_[abi::create_hef](&hef, segment.file.c_str()), "read the model");
    hef_ = Owned(hef, library_[abi::release_hef]);
    std::array<abi::Handle, abi::most_groups> groups{};
    size_t count = groups.size();
    check(library_[abi::configure](device_.get(), hef, nullptr, groups.data(), &count),
          "configure the chip");
    if (count != 1) segment.fail_as_different(cat("it holds ", counted(count, "network")));
    open(abi::inputs, groups[0], abi::automatic, given_, inputs);
    open(abi::outputs, groups[0], segment.io.nms ? abi::float32 : abi::automatic, taken_, outputs);
    if (segment.io.nms) set_ = {segment.io.nms->score_threshold, segment.io.nms->iou_threshold};
  }

  void run(std::span<void* const> given, std::span<void* const> taken, Thresholds wanted) override {
    std::unique_lock writing(writing_);
    if (wanted != set_ && segment.io.nms->engine == "cpu") {
      const std::lock_guard drained(reading_);
      check(library_[abi::set_score](taken_.handles[0], wanted.score), "set a threshold");
      check(library_[abi::set_iou](taken_.handles[0], wanted.iou), "set a threshold");
      set_ = wanted;
    }
    for (size_t i = 0; i < given.size(); ++i) {
      transfer([&] { return library_[abi::write](given_.handles[i], given[i], inputs[i].size); });
    }
    // Who has written first must read first, while the next may already write.
    const std::lock_guard reading(reading_);
    writing.unlock();
    for (size_t i = 0; i < taken.size(); ++i) {
      transfer([&] { return library_[abi::read](taken_.handles[i], taken[i], outputs[i].size); });
    }
  }

 private:
  struct Streams {
    std::vector<abi::Handle> handles;
    Owned release;
  };

  /// A process can open the chip only once. The library's scheduler shares it among models.
  Owned open_device() const {
    static std::mutex mutex;
    static std::weak_ptr<void> shared;
    const std::lock_guard lock(mutex);
    if (Owned device = shared.lock()) return device;
    abi::Handle handle = nullptr;
    check(library_[abi::create_device](nullptr, &handle), "open the chip");
    Owned device(handle, library_[abi::release_device]);
    shared = device;
    return device;
  }

  void open(const abi::Side& side, abi::Handle group, abi::Type type, Streams& own,
            std::vector<Stream>& streams) const {
    std::array<abi::Parameters, abi::most_streams> parameters{};
    size_t count = parameters.size();
    check(library_[side.parameters](group, false, type, parameters.data(), &count), "list streams");
    for (abi::Parameters& one : parameters) one.timeout_ms = 1000 * npu_timeout;
    own.handles.resize(count);
    check(library_[side.create](group, parameters.data(), count, own.handles.data()),
          "open streams");
    own.release = Owned(own.handles.data(), [release = library_[side.release], count](auto* all) {
      release(all, count);
    });
    for (abi::Handle handle : own.handles) streams.push_back(describe(side, handle));
  }

  Stream describe(const abi::Side& side, abi::Handle handle) const {
    std::array<abi::StreamInfo, 2> room{};  // Later versions may need more.
    check(library_[side.info](handle, room.data()), "describe a stream");
    const abi::StreamInfo& info = room[0];
    Stream stream{{text_in(info.name)},
                  info.format.type,
                  info.format.order,
                  {info.words.begin(), info.words.begin() + 3},
                  0,
                  {{}}};
    check(library_[side.frame_size](handle, &stream.size), "describe a stream");
    std::memcpy(stream.levels.data(), &info.words[version_ < Version{4, 20} ? 3 : 4],
                sizeof(abi::Levels));
    if (&side == &abi::inputs || segment.io.nms) return stream;

    size_t count = stream.shape[2];
    stream.levels.resize(count);
    check(library_[abi::output_levels](handle, stream.levels.data(), &count), "give the scales");
    stream.levels.resize(count);
    std::vector<abi::Name> nodes(count = 256);
    if (library_[abi::original_names](hef_.get(), nullptr, stream.names[0].c_str(), nodes.data(),
                                      &count) == 0) {
      append(stream.names, mapped(std::span(nodes).first(count), text_in));
    }
    return stream;
  }

  /// After a failure, the streams could give another frame's results.
  void transfer(FunctionRef<int()> call) {
    if (const int status = failure_ == 0 ? call() : 0; status != 0) failure_ = status;
    check(failure_, "run");
  }

  Owned device_;
  Owned hef_;
  Streams given_;
  Streams taken_;
  std::mutex writing_;
  std::mutex reading_;
  Thresholds set_;
  std::atomic<int> failure_{0};
};

class PluggedHef final : public Hef {
 public:
  explicit PluggedHef(const CompiledSegment& segment) : Hef(segment, 5), plugin_(open_plugin()) {
    void* model = nullptr;
    check(plugin_.open(segment.file.c_str(), &model), "load the model");
    model_ = Owned(model, plugin_.close);
    inputs = streams(plugin_.input);
    outputs = streams(plugin_.output);
  }

  void run(std::span<void* const> given, std::span<void* const> taken, Thresholds) override {
    check(plugin_.run(model_.get(), given.data(), taken.data(), 1000 * npu_timeout), "run");
  }

 private:
  static const ew_hailo_plugin& open_plugin() {
    const Library library({"libedgewise_hailo10.so"},
                          "build and install Edgewise's plugins/hailo10 against this HailoRT, as "
                          "docs/devices.md shows");
    return *library[Symbol<const ew_hailo_plugin*()>{"ew_hailo_plugin_1"}]();
  }

  std::vector<Stream> streams(const ew_hailo_stream* (*at)(void*, size_t)) const {
    std::vector<Stream> all;
    while (const ew_hailo_stream* own = at(model_.get(), all.size())) {
      const auto* levels = reinterpret_cast<const abi::Levels*>(own->levels);
      all.push_back({{own->name},
                     static_cast<abi::Type>(own->type),
                     static_cast<abi::Order>(own->order),
                     {own->height, own->width, own->features},
                     own->size,
                     {levels, levels + own->scale_count}});
    }
    return all;
  }

  const ew_hailo_plugin& plugin_;
  Owned model_;
};

/// The library alone proves nothing, since it comes with the compiler too.
bool is_present() {
  if (is_there("/dev/hailo0") || is_there("/dev/h1x-0")) return true;
  const Library library = open_library();
  std::array<std::array<char, 32>, 32> ids{};
  size_t count = ids.size();
  return library && (!library.has(abi::scan) ||
                     (library[abi::scan](nullptr, ids.data(), &count) == 0 && count > 0));
}

}  // namespace

Driver driver() { return {{"hailo8"}, "build", ".hef", is_present, load_as<StreamedHef>}; }

Driver plugged_driver() { return {{"hailo1"}, "build", ".hef", is_present, load_as<PluggedHef>}; }

}  // namespace edgewise::hailo
