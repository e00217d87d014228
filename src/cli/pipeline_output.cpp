#include "cli/output.h"

#include "cli/terminal.h"
#include "formats/recipe_json.h"

namespace edgewise::cli {
namespace {

Document rung_json(const Agreement& rung) {
  Document json;
  put(json, "name", rung.name);
  put(json, "against", rung.against);
  put(json, "passed", rung.passes());
  put(json, "snr_db", rung.snr_db());
  put(json, "tolerance_db", rung.tolerance_db);
  put(json, "max_error", rung.max_error());
  put(json, "samples", rung.samples);
  put(json, "results", mapped(rung.results, [](const ResultError& error) {
        Document entry;
        put(entry, "name", error.name);
        put(entry, "snr_db", snr_of(error));
        put(entry, "max_error", error.difference.largest);
        put(entry, "same_shape", error.same_shape);
        return entry;
      }));
  put(json, "first_divergence", rung.divergence);
  return json;
}

void print_failure(std::ostream& out, const Agreement& rung) {
  const ResultError& worst =
      *std::min_element(rung.results.begin(), rung.results.end(),
                        [](const auto& a, const auto& b) { return snr_of(a) < snr_of(b); });
  std::string text = cat("The rung `", rung.name, "` fails, worst at `", worst.name, "`",
                         worst.same_shape ? "." : ", whose shape differs.");
  if (const auto& at = rung.divergence) {
    text += cat(" It first diverges at the ", at->op, " `", at->node, "`: `", at->tensor,
                "` agrees to ", fixed_text(at->snr_db, 1), " dB.");
  } else if (rung.name == "reference" || rung.name == "device") {
    text += " `edgewise doctor` checks the preprocessing, and saved inner tensors show the layer.";
  }
  if (rung.name == "quantized") text += " `edgewise analyze` gives the cure.";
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
              {{"from", "shape", "type", "least", "greatest"}}};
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
  put(json, "rungs", mapped(result.rungs, rung_json));
  return json;
}

void print(std::ostream& out, const Verification& result) {
  Table table{cat("On ", counted(result.rungs.front().samples, "sample"), ", the worst result"),
              {{"rung", "against", "dB", "needs", "largest error", "verdict"}}};
  for (const Agreement& rung : result.rungs) {
    table.rows.push_back(
        {rung.name, rung.against,
         rung.snr_db() < Difference().snr_db() ? fixed_text(rung.snr_db(), 1) : "same",
         cat(rung.tolerance_db), cat(rung.max_error()), rung.passes() ? "passes" : "FAILS"});
  }
  print(out, table);
  for (const Agreement& rung : result.rungs) {
    if (!rung.passes()) print_failure(out, rung);
  }
}

Document as_json(const Diagnosis& result) {
  Document json;
  put(json, "causes", result.causes);
  put(json, "checked", result.checked);
  put(json, "ranked_by", result.ranked_by);
  put(json, "preprocessing", mapped(result.preprocessing, [](const RankedRecipe& ranked) {
        Document entry = as_flag_values(ranked.recipe);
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
    for (const auto& [recipe, evidence] : result.preprocessing) {
      table.rows.push_back({recipe.flags(), evidence});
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
