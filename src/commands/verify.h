#pragma once

#include "base/thread_pool.h"
#include "data/dumps/dumps.h"
#include "diagnose/parser_changes.h"
#include "pipeline/agreement.h"
#include "pipeline/runnable.h"

namespace edgewise {

struct VerifyOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< As SampleSet takes them. Without any, noise is used.
  int most_samples = 4;
  std::optional<RunDevice> device;
  std::vector<std::string> reference;
  std::vector<std::string> device_outputs;
  DumpFlags storage;                    ///< Of `device_outputs`.
  std::optional<Path> compiled;         ///< Stands for the stage that would be compiled anew.
  std::optional<Path> against;          ///< What a vendor's parser has made of the model.
  std::vector<std::string> tolerances;  ///< Each `RUNG=DB`.
  int threads = available_threads();
};

struct Verification {
  std::vector<Agreement> agreements;  ///< From the top down.

  std::optional<RunDevice> device = {};
  std::string runtime = {};
  std::vector<SegmentTest> self_test = {};
  std::optional<std::vector<ParserChange>> changes = {};

  bool fits() const;
};

/// Each is that of a comparison, by its name. Throws an Error.
std::map<std::string, double> read_tolerances(std::span<const std::string> flags);

/// Holds a bundle's results on the device against those of its segments' files.
Verification verify_bundle(const VerifyOptions& options, Reporter& reporter);
Verification verify_model(const VerifyOptions& options, Reporter& reporter);

}  // namespace edgewise
