#pragma once

#include <ostream>

#include "base/document.h"
#include "commands/check.h"

// Verdicts and limits, for people and for `--json`.

namespace edgewise::cli {

void print(std::ostream& out, const CheckResult& result);
void print(std::ostream& out, const TargetsResult& result);

Document as_json(const Verdict& verdict);
Document as_json(const CheckResult& result);
Document as_json(const TargetsResult& result);

}  // namespace edgewise::cli
