#pragma once

#include "base/document.h"
#include "commands/bench.h"
#include "commands/build.h"
#include "commands/eval.h"
#include "commands/explain.h"
#include "commands/inspect.h"
#include "commands/run.h"
#include "commands/zoo.h"

// Each verb's result for `--json`. Scripts rely on these keys: add to them, but never rename one.

namespace edgewise::cli {

Document description_json(const Description& description, std::span<const SegmentSummary> segments);
Document sample_json(const SampleResult& sample, const Description& description);

Document as_json(const BuildResult& result);
Document as_json(const Inspection& result);
Document as_json(const RunResult& result);
Document as_json(const EvalResult& result);
Document as_json(const BenchResult& result);
Document as_json(const ExplainResult& result);
Document as_json(const ZooListing& result);
Document as_json(const ZooInfo& result);
Document as_json(const ZooConfig& result);
Document as_json(const ZooAnswer& result);

}  // namespace edgewise::cli
