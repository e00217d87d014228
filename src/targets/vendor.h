#pragma once

#include "data/dumps/dumps.h"
#include "ir/model.h"
#include "quantize/options.h"
#include "targets/chip.h"

namespace edgewise {

class Bundle;
class UserConfig;

/// A kind of file that users write for a vendor's tool, and the flag that gives it.
struct ConfigFormat {
  const char* flag;
  const char* value_name;
  const char* help;
  /// Throws an Error with the file and the line.
  std::unique_ptr<UserConfig> (*open)(const Path&, Reporter&);
  bool describes_job = false;  ///< It also names the model, the chip and the samples.
};

/// All that the rest of Edgewise knows of a maker of NPUs.
struct Vendor {
  std::string_view name;
  std::vector<Chip> (*chips)();

  /// Given a whole file, its compiler puts the copies beside a node on the CPU there too.
  bool copies_follow_the_cpu = false;
  std::optional<ConfigFormat> config = {};
  /// What a bundle asks for without a config, in this lowered graph.
  std::vector<PrecisionRequest> (*usual_precisions)(const Description&, const Graph&) = nullptr;
  /// Changes the model before it is split into a bundle's segments, where the files need that.
  void (*prepare)(Graph&) = nullptr;
  /// Writes the NPU segments' files and all else that its toolchain's script needs.
  void (*pack)(Bundle&, Reporter&);
  /// Where in a bundle `compile.py` writes, and what follows a segment's name there.
  std::string_view compiled_folder = "compiled";
  std::vector<std::string_view> compiled_endings;
  /// In the input's pixels, if the dumps hold what its runtime has already decoded.
  std::optional<Findings> (*read_findings)(const Dumps&, const Description&, Reporter&) = nullptr;
};

}  // namespace edgewise
