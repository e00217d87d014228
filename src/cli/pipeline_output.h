#pragma once

#include <ostream>

#include "base/document.h"
#include "commands/bug_report.h"
#include "commands/doctor.h"
#include "commands/preprocess.h"
#include "commands/report.h"
#include "commands/verify.h"

namespace edgewise::cli {

Document as_json(const PreprocessResult& result);
Document as_json(const Verification& result);
Document as_json(const Diagnosis& result);
Document as_json(const ReportResult& result);
Document as_json(const BugReport& result);

void print(std::ostream& out, const PreprocessResult& result);
void print(std::ostream& out, const Verification& result);
void print(std::ostream& out, const Diagnosis& result);
void print(std::ostream& out, const ReportResult& result);
void print(std::ostream& out, const BugReport& result);

}  // namespace edgewise::cli
