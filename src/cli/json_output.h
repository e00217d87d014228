#pragma once

#include "base/document.h"
#include "flow/bench.h"
#include "flow/build.h"
#include "flow/eval.h"
#include "flow/explain.h"
#include "flow/inspect.h"
#include "flow/run.h"
#include "flow/zoo.h"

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
