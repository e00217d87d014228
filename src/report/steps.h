#pragma once

#include "pipeline/job.h"
#include "report/page.h"

// What the report tells the user to do.

namespace edgewise {

/// For a source model or an archive that holds `source`.
CommandParts command_parts(const BuildOptions& options, const SourceFiles& source, bool is_archive);

/// From the page's answers and its diagnostics. `folder` holds the files of a conversion.
std::vector<NextStep> next_steps(const Job& job, const Page& page,
                                 const std::optional<Path>& folder);
std::vector<NextStep> steps_after_failure(const BuildOptions& options,
                                          std::span<const Diagnostic> errors);

}  // namespace edgewise
