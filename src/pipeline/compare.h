#pragma once

#include "base/table.h"
#include "pipeline/model_file.h"

namespace edgewise {

/// One output of the parsed graph against one run of the file as it is.
struct OutputError {
  std::string output;
  std::string reference;            ///< `source` for our own run, or the other runtime's name.
  std::optional<double> max_error;  ///< Null if the shapes differ.
  std::optional<double> snr_db;

  static void fields(auto& self, auto&& field) {
    field("output", self.output);
    field("reference", self.reference);
    field("max_error", self.max_error);
    field("snr_db", self.snr_db);
  }
};

struct SourceComparison {
  std::vector<OutputError> outputs;
  bool agrees = true;
};

/// On the first of `samples`, or without any on seeded noise. Warns of outputs that differ.
SourceComparison compare_with_source(const ModelFile& file, std::span<const std::string> samples,
                                     int threads, Reporter& reporter);

Table describe(std::span<const OutputError> comparison);

}  // namespace edgewise
