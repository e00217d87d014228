#pragma once

#include <map>
#include <mutex>

#include "device/manifest.h"
#include "drivers/driver.h"
#include "runtime/session.h"

namespace edgewise {

/// Where a bundle's NPU segments run.
enum class RunDevice { npu, simulator, cpu };
constexpr auto names(RunDevice) { return std::array{"npu", "simulator", "cpu"}; }

/// For each segment what runs it, or null for the CPU.
using Npus = std::vector<std::shared_ptr<NpuModel>>;

/// A bundle, opened to be run. It must outlive its programs. Threads may share it.
class RunnableBundle {
 public:
  /// Gives a segment compiled for the CPU.
  using PartLoader = std::function<Model(const ListedSegment&)>;

  /// With what a board has, which is each segment's `runtime_file`.
  explicit RunnableBundle(const Path& folder);
  RunnableBundle(Path folder, Manifest manifest, PartLoader load_part);

  const Path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  /// Its graph has the model's inputs, heads and outputs, named as in the manifest.
  const Model& shell() const { return shell_; }
  const Description& description() const { return shell_.description; }
  /// The segment on the CPU. An NPU's is loaded only now.
  const Program& part(size_t segment) const;
  /// Null unless the model's ports or a host segment state it.
  const Type* type_of(const std::string& tensor) const;
  /// Whether the chip gives the tensors that the decoder reads, and not something made of them.
  bool shows_tensors() const;

  /// Loads the compiled files, and checks them against the manifest.
  Npus load_npus() const;
  /// With no `npus`, all runs on the CPU.
  template <class Made = Program>
  std::unique_ptr<Made> program(const Npus& npus = {}) const {
    int sessions = 0;
    for (const auto& npu : npus) sessions = std::max(sessions, npu ? npu->contexts : 0);
    return std::make_unique<Made>(shell_on(npus), chain_maker(npus), sessions);
  }

  /// Where a board finds what the vendor's compiler has made. Empty if no driver reads that.
  Path compiled_folder() const;
  [[noreturn]] void fail_as_damaged(std::string_view cause) const;

 protected:
  Model shell_;

 private:
  void learn_types();
  void add_file_layouts();
  void make_shell();
  /// Without the tensors that a chip which decodes does not show.
  Model shell_on(const Npus& npus) const;
  Program::ExecutorMaker chain_maker(Npus npus) const;
  CompiledSegment compiled(const ListedSegment& segment, const Driver& driver) const;

  Path folder_;
  Manifest manifest_;
  PartLoader load_part_;
  std::map<std::string, Type> types_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Program>> parts_;
};

/// Whether this machine has a chip of that family.
bool has_chip_for(const Manifest& manifest);
/// The libraries' names and versions. Empty for the CPU.
std::string runtime_of(const Npus& npus);
/// For people.
std::string device_line(RunDevice device, std::string_view runtime);

}  // namespace edgewise
