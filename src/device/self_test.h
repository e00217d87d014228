#pragma once

#include "device/runnable_bundle.h"

namespace edgewise {

// Whether a chip computes what it should. See docs/devices.md.

inline std::string self_test_input(size_t input) { return cat("self_test/input_", input, ".npy"); }
/// Among the compiled files: what the vendor's simulator gives.
inline std::string self_test_output(std::string_view stem, size_t output) {
  return cat(stem, self_test_ending, output, ".npy");
}

/// For an image, rows of RGB with made-up shapes. Otherwise noise, with the mean and the spread of
/// `like` if there is one. It is the same on every machine.
Tensor synthetic_input(const Port& port, const Type& type, const Tensor* like = nullptr);
/// The model's inputs for the self-test.
std::vector<Tensor> self_test_inputs(const RunnableBundle& bundle);

/// For each segment, what `npus` give on the inputs that it has in float. A host's has nothing.
std::vector<std::vector<Tensor>> self_test_outputs(const RunnableBundle& bundle, const Npus& npus);

struct SegmentTest {
  std::string segment;
  std::string against;  ///< "simulator" or "float".
  std::string output;   ///< The one with the least to spare.
  /// Both are null if the chip gives only boxes.
  std::optional<double> sqnr_db = {};
  std::optional<double> needs_db = {};
  bool passed = false;

  static constexpr std::string_view remedy =
      "check that the vendor's library and kernel driver are of the compiler's release, and that "
      "the "
      "compiled files belong to this bundle; if so, --run-on-cpu can keep a layer from the chip";
  /// For people.
  std::string text() const;

  static void fields(auto& self, auto&& field) {
    field("segment", self.segment);
    field("against", self.against);
    field("output", self.output);
    field("sqnr_db", self.sqnr_db);
    field("needs_db", self.needs_db);
    field("passed", self.passed);
  }
};

/// Each NPU segment gets the inputs that it has in float, so that a fault stays in its own.
std::vector<SegmentTest> self_test(const RunnableBundle& bundle, const Npus& npus,
                                   RunDevice device);

/// Warns of each that has failed.
void report(std::span<const SegmentTest> tests, Reporter& reporter);

}  // namespace edgewise
