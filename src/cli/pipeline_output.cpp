#include "cli/output.h"

#include "cli/terminal.h"
#include "formats/preprocessing_json.h"

namespace edgewise::cli {
namespace {

Document agreement_json(const Agreement& agreement) {
  Document json;
  put(json, "name", agreement.name);
  put(json, "against", agreement.against);
  put(json, "passed", agreement.passes());
  put(json, "snr_db", agreement.snr_db());
  put(json, "tolerance_db", agreement.tolerance_db);
  put(json, "max_error", agreement.max_error());
  put(json, "samples", agreement.samples);
  put(json, "results", mapped(agreement.results, [](const ResultError& error) {
        Document entry;
        put(entry, "name", error.name);
        put(entry, "snr_db", snr_of(error));
        put(entry, "max_error", error.difference.largest);
        put(entry, "same_shape", error.same_shape);
        return entry;
      }));
  put(json, "first_divergence", agreement.divergence);
  return json;
}

void print_failure(std::ostream& out, const Agreement& agreement) {
  const ResultError& worst =
      *std::min_element(agreement.results.begin(), agreement.results.end(),
                        [](const auto& a, const auto& b) { return snr_of(a) < snr_of(b); });
  std::string text = cat("The comparison `", agreement.name, "` fails, worst at `", worst.name, "`",
                         worst.same_shape ? "." : ", whose shape differs.");
  if (const auto& at = agreement.divergence) {
    text += cat(" It first diverges at the ", at->op, " `", at->node, "`: `", at->tensor,
                "` has an SNR of ", fixed_text(at->snr_db, 1), " dB.");
  } else if (agreement.name == "reference" || agreement.name == "device") {
    text += " `edgewise doctor` checks the preprocessing, and intermediate dumps show the layer.";
  }
  if (agreement.name == "quantized") text += " `edgewise analyze` suggests a fix.";
  out << printable(text) << '\n';
}

}  // namespace

Document as_json(const PreprocessResult& result) {
  Document json;
  put(json, "samples", result.samples);
  put(json, "files", result.files);
  return json;
}

void print(std::ostream& out, const PreprocessResult& result) {
  constexpr size_t most_listed = 8;
  Table table{cat("Prepared ", counted(result.samples.size(), "sample")),
              {{"from", "shape", "type", "min", "max"}}};
  for (size_t i = 0; i < std::min(result.samples.size(), most_listed); ++i) {
    const PreparedSample& sample = result.samples[i];
    table.rows.push_back({sample.input, cat(sample.shape), cat(sample.dtype),
                          fixed_text(sample.low, 3), fixed_text(sample.high, 3)});
  }
  print(out, table);
  print_files(out, result.files);
}

Document as_json(const Verification& result) {
  Document json;
  put(json, "passed", result.fits());
  if (result.device) put(json, "device", result.device);
  if (result.device == RunDevice::npu) put(json, "runtime", result.runtime);
  if (!result.self_test.empty()) put(json, "segments", result.self_test);
  if (result.changes) put(json, "changes", result.changes);
  put(json, "rungs", mapped(result.agreements, agreement_json));
  return json;
}

void print(std::ostream& out, const Verification& result) {
  print(out, result.device, result.runtime);
  for (const SegmentTest& test : result.self_test) out << test.text() << '\n';
  if (result.changes && result.changes->empty()) {
    out << "The parser has kept all axes, nodes and end nodes.\n";
  }
  for (const ParserChange& change : result.changes.value_or(std::vector<ParserChange>())) {
    const bool lists_nodes = change.kind == ChangeKind::dropped_nodes;
    out << printable(
               cat(change.kind, ": ", change.message, lists_nodes ? ": " + join(change.nodes) : ""))
        << '\n';
  }
  if (result.agreements.empty()) return;
  Table table{
      cat("On ", counted(result.agreements.front().samples, "sample"), ", the worst result"),
      {{"comparison", "against", "SNR dB", "needs", "max error", "verdict"}}};
  for (const Agreement& agreement : result.agreements) {
    table.rows.push_back(
        {agreement.name, agreement.against,
         agreement.snr_db() < Difference().snr_db() ? fixed_text(agreement.snr_db(), 1) : "same",
         cat(agreement.tolerance_db), cat(agreement.max_error()),
         agreement.passes() ? "passes" : "FAILS"});
  }
  print(out, table);
  for (const Agreement& agreement : result.agreements) {
    if (!agreement.passes()) print_failure(out, agreement);
  }
}

Document as_json(const Diagnosis& result) {
  Document json;
  put(json, "causes", result.causes);
  put(json, "checked", result.checked);
  put(json, "ranked_by", result.ranked_by);
  put(json, "preprocessing", mapped(result.preprocessing, [](const RankedPreprocessing& ranked) {
        Document entry = as_flag_values(ranked.preprocessing);
        put(entry, "evidence", ranked.evidence);
        return entry;
      }));
  put(json, "decoder", result.decoder);
  put(json, "flags", result.flags());
  return json;
}

void print(std::ostream& out, const Diagnosis& result) {
  if (result.ranked_by != RankedBy::nothing) {
    Table table{cat("Preprocessing, ranked by ", result.ranked_by), {{"flags", "evidence"}}};
    for (const auto& [preprocessing, evidence] : result.preprocessing) {
      table.rows.push_back({preprocessing.flags(), evidence});
    }
    print(out, table);
  }
  for (const Cause& cause : result.causes) {
    out << name_of(cause.fault) << ": " << printable(cause.message)
        << "\n  evidence: " << printable(cause.evidence)
        << "\n  remedy: " << printable(cause.remedy) << '\n';
  }
  if (result.causes.empty() && !result.checked.empty()) {
    out << "Nothing is wrong with " << join(result.checked, ", nor with ") << ".\n";
  }
  out << "The flags for this model:\n  " << result.flags() << '\n';
}

Document as_json(const ReportResult& result) {
  Document json;
  put(json, "files", result.files);
  return json;
}

void print(std::ostream& out, const ReportResult& result) {
  out << result.fit << "\nAccuracy: " << result.accuracy << '\n';
  print_files(out, result.files);
}

Document as_json(const BugReport& result) {
  Document json;
  put(json, "members", result.members);
  put(json, "files", result.files);
  return json;
}

void print(std::ostream& out, const BugReport& result) {
  print_files(out, result.files);
  for (const std::string& member : result.members) out << "  " << printable(member) << '\n';
  out << "Nothing has been sent. It shows the names of your files and layers, so look it over.\n";
}

}  // namespace edgewise::cli
