#pragma once

#include "pipeline/quantization.h"

namespace edgewise {

struct ReportResult {
  std::string fit;
  std::string accuracy;
  std::vector<Path> files;
};

/// For a model that fails, it writes the page and then throws.
ReportResult report_model(const BuildOptions& options, Reporter& reporter);

/// Throws an Error if images are asked for and the page could show none.
void check_report_flags(const Job& job);

/// The page of a conversion whose other files go to the job's output folder.
std::string conversion_page(Job& job, const QuantizationSummary& summary,
                            const std::optional<Verdict>& verdict, Reporter& reporter);

/// Writes the page that shows `failure` in the graph, if the model is at fault. It never throws an
/// Error, since that would hide the first.
void report_failure(const BuildOptions& options, const Error& failure, const Path& path,
                    Reporter& reporter);

}  // namespace edgewise
