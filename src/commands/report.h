#pragma once

#include "pipeline/quantization.h"
#include "pipeline/vendor_build.h"
#include "report/page.h"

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
Page conversion_page(Job& job, const QuantizationSummary& summary,
                     const std::optional<Verdict>& verdict, Reporter& reporter);
/// With all that has been reported by now, and what the vendor's compiler has made of the bundle.
std::string conversion_html(const Job& job, Page page, const std::optional<VendorBuild>& build,
                            const Reporter& reporter);

/// Writes the page that shows `failure` in the graph, if the model is at fault. It never throws an
/// Error, since that would hide the first.
void report_failure(const BuildOptions& options, const Error& failure, const Path& path,
                    Reporter& reporter);

}  // namespace edgewise
