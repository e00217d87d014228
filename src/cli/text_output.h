#pragma once

#include <ostream>

#include "commands/bench.h"
#include "commands/build.h"
#include "commands/eval.h"
#include "commands/explain.h"
#include "commands/inspect.h"
#include "commands/run.h"
#include "commands/zoo.h"

// Each verb's result for people.

namespace edgewise::cli {

void print(std::ostream& out, const BuildResult& result);
void print(std::ostream& out, const Inspection& result);
void print(std::ostream& out, const SampleResult& sample, const Description& description);
void print(std::ostream& out, const RunResult& result);
void print(std::ostream& out, const EvalResult& result);
void print(std::ostream& out, const BenchResult& result);
void print(std::ostream& out, const ExplainResult& result);
void print(std::ostream& out, const ZooListing& result);
void print(std::ostream& out, const ZooInfo& result);
void print(std::ostream& out, const ZooConfig& result);
void print(std::ostream& out, const ZooAnswer& result);

}  // namespace edgewise::cli
