#pragma once

#include <ostream>
#include "commands/analyze.h"
#include "commands/bench.h"
#include "commands/bug_report.h"
#include "commands/build.h"
#include "commands/check.h"
#include "commands/decode.h"
#include "commands/doctor.h"
#include "commands/eval.h"
#include "commands/explain.h"
#include "commands/export.h"
#include "commands/inspect.h"
#include "commands/preprocess.h"
#include "commands/report.h"
#include "commands/toolchain.h"
#include "commands/verify.h"
#include "commands/zoo.h"

namespace edgewise::cli {

Document description_json(const Description& description, std::span<const SegmentSummary> segments);
Document sample_json(const SampleResult& sample, const Description& description);
void print(std::ostream& out, const SampleResult& sample, const Description& description);
Document as_json(const Verdict& verdict);
/// Adds `built`, `measured` and `build`.
void put_build(Document& json, const VendorBuild* build);
void print(std::ostream& out, std::optional<RunDevice> device, std::string_view runtime = {});

// Each verb's result for `--json`, and for people. Scripts rely on the keys: add to them, but never
// rename one.
Document as_json(const Analysis& analysis);
void print(std::ostream& out, const Analysis& analysis);
Document as_json(const BenchResult& result);
void print(std::ostream& out, const BenchResult& result);
Document as_json(const BugReport& result);
void print(std::ostream& out, const BugReport& result);
Document as_json(const BuildResult& result);
void print(std::ostream& out, const BuildResult& result);
void print(std::ostream& out, const CheckResult& result);
Document as_json(const CheckResult& result);
Document as_json(const Diagnosis& result);
void print(std::ostream& out, const Diagnosis& result);
Document as_json(const EvalResult& result);
void print(std::ostream& out, const EvalResult& result);
Document as_json(const ExplainResult& result);
void print(std::ostream& out, const ExplainResult& result);
Document as_json(const Inspection& result);
void print(std::ostream& out, const Inspection& result);
Document as_json(const PreprocessResult& result);
void print(std::ostream& out, const PreprocessResult& result);
Document as_json(const ReportResult& result);
void print(std::ostream& out, const ReportResult& result);
Document as_json(const RunResult& result);
void print(std::ostream& out, const RunResult& result);
void print(std::ostream& out, const TargetsResult& result);
Document as_json(const TargetsResult& result);
Document as_json(const ToolchainList& result);
void print(std::ostream& out, const ToolchainList& result);
Document as_json(const VendorBuild& result);
void print(std::ostream& out, const VendorBuild& result);
Document as_json(const Verification& result);
void print(std::ostream& out, const Verification& result);
Document as_json(const ZooAnswer& result);
void print(std::ostream& out, const ZooAnswer& result);
Document as_json(const ZooConfig& result);
void print(std::ostream& out, const ZooConfig& result);
Document as_json(const ZooInfo& result);
void print(std::ostream& out, const ZooInfo& result);
Document as_json(const ZooListing& result);
void print(std::ostream& out, const ZooListing& result);

}  // namespace edgewise::cli
