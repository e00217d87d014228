#pragma once

#include <map>

#include "base/document.h"
#include "base/files.h"
#include "ir/graph.h"

namespace edgewise {

/// A layer of a compiled model.
struct BuiltLayer {
  std::string name;  ///< The vendor's, like `op`.
  std::string op;
  Device device = Device::npu;
  std::string type;
  std::optional<std::string> node;  ///< The user's, if the name tells.

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("op", self.op);
    field("device", self.device);
    field("type", self.type);
    field("node", self.node);
  }
};

/// What a vendor's compiler says of the segments that it has built, all together.
struct BuildRecord {
  std::vector<Path> files;
  std::vector<BuiltLayer> layers;
  // Its own estimates for one run.
  std::optional<int64_t> cycles;
  std::optional<double> latency_ms;
  std::optional<int64_t> memory_traffic;

  /// Those that it has left to the CPU.
  std::vector<BuiltLayer> off_the_npu() const;
};

/// Finds the user's nodes behind the names that a vendor's tool uses.
class SourceNames {
 public:
  SourceNames(const Path& bundle, std::span<const std::string> stems);

  /// A tool names what it makes after a node or a tensor, with something added.
  std::optional<std::string> behind(std::string_view name) const;
  std::vector<std::string> named_in(std::string_view message) const;

 private:
  std::map<std::string, std::string, std::less<>> sources_;
};

/// Adds what a script has left in `compiled` of a segment that runs `repeat` times. Throws Invalid.
void add_record(BuildRecord& record, const Path& compiled, std::string_view stem, int32_t repeat,
                const SourceNames& names);

}  // namespace edgewise
