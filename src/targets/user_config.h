#pragma once

#include <memory>

#include "cut/parse_flags.h"
#include "data/preprocessing_flags.h"
#include "targets/bundle.h"
#include "targets/fit.h"

namespace edgewise {

/// What the flags have said so far, for a config to complete.
struct JobSettings {
  Path& model;
  Path& output;
  std::optional<Target>& target;
  FitOptions& fit;
  ParseFlags& parse;
  std::vector<std::string>& calibration;
  const PreprocessingFlags& preprocessing;
  std::span<const Chip> chips;  ///< All that there are.
  /// Null for a model that cannot be opened so. It says why later, when it is opened for the work.
  FunctionRef<std::optional<Description>(const ParseFlags&)> try_parsing;
};

/// A file that the user wrote for a vendor's tool. Flags win over it. Each of its keys or commands
/// is honoured, passed through to the bundle, or named in a warning.
class UserConfig {
 public:
  virtual ~UserConfig() = default;

  /// Before the model is opened: its path, the target, shapes, the cut, placement, the output.
  virtual void complete(const JobSettings& job, Reporter& reporter) = 0;
  /// Preprocessing and thresholds, once it is open and before the preprocessing flags apply.
  virtual void describe(Description& description, Reporter& reporter) = 0;
  /// How the vendor reads an array that --calib gives for the input of that index.
  virtual RawFormat convention(const Port& port, size_t index) const = 0;
  /// Asked only without --calib.
  virtual std::optional<SampleSet> samples(const Model& /*model*/, Reporter& /*reporter*/) const {
    return std::nullopt;
  }

  /// What it says of quantization, for this lowered graph.
  virtual void steer(QuantizeOptions& options, const Graph& graph, Reporter& reporter) const = 0;

  /// Whether it says how the chip takes that input, even if Edgewise cannot make it.
  virtual bool describes_input(std::string_view /*name*/) const { return false; }
  /// Where no bundle of its vendor is written: warns of all that only such a bundle could carry.
  virtual void name_unused(Reporter& reporter) const = 0;
  /// The files that it has read, which no output may replace.
  virtual std::vector<Path> paths() const = 0;

  const Vendor* vendor = nullptr;  ///< Set by whoever opens it.
};

}  // namespace edgewise
