#pragma once

#include "pipeline/model_file.h"
#include "report/segments.h"

namespace edgewise {

struct Inspection {
  std::string_view kind;        ///< A source model's format, or else the FileKind.
  Stage stage = Stage::parsed;  ///< The file's last, which the counts below are for.
  Description description;
  std::vector<SegmentSummary> segments;
  std::map<std::string, int64_t> operators;
  Cost cost;
  // What running it in the runtime takes.
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
  int64_t arena_bytes = 0;
};

Inspection inspect_model(const ModelOptions& options, Reporter& reporter);

}  // namespace edgewise
