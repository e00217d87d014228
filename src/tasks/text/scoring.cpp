#include <numeric>

#include "data/text_labels.h"
#include "formats/json.h"
#include "tasks/tally.h"
#include "tasks/text/task.h"

namespace edgewise {
namespace {

std::vector<std::string_view> code_points(std::string_view text) {
  std::vector<std::string_view> all;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    for (++end; end < text.size() && (text[end] & 0xc0) == 0x80;) ++end;
    all.push_back(text.substr(at, end - at));
  }
  return all;
}

size_t edits_between(std::span<const std::string_view> a, std::span<const std::string_view> b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const std::string_view own : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (own == b[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

class LineBoard final : public Tally {
 public:
  double smooth_score(size_t index) const override {
    return std::max(1 - counts_of(index)[2] / std::max(counts_of(index)[3], 1.0), 0.0);
  }

 private:
  /// The right lines and all, then the edits and the characters.
  Counts count(const Findings& findings, const Truth& truth) const override {
    const std::vector expected = code_points(trim(truth.text));
    const size_t edits = edits_between(code_points(trim(findings.line.value().text)), expected);
    return {edits == 0 ? 1.0 : 0.0, 1, static_cast<double>(edits),
            static_cast<double>(expected.size())};
  }

  Metrics rate(const Counts& sums) const override {
    const double errors = percent(sums[2], std::max(sums[3], 1.0));
    Metrics metrics{{"accuracy", percent(sums[0], sums[1])}, {"cer", errors}};
    if (is_against_float) {
      metrics.emplace(metrics.begin(), "agreement", std::max(100 - errors, 0.0));
    }
    return metrics;
  }
};

}  // namespace

Truths ReadingText::read_labels(const ImageSet& images, const LabelPaths& paths, const Description&,
                                Reporter& reporter) const {
  const auto line_in = [](std::string_view text) {
    require(is_utf8(std::string(text)), "it is not UTF-8");
    require(!text.starts_with("[{\""), "it labels a page's regions, not one line");
    return Truth{.text = std::string(text)};
  };
  return read_listed_labels(images, given_labels(paths, "a list as PaddleOCR keeps it"),
                            "give lines of a path, a tab and the text, in UTF-8", line_in,
                            reporter);
}

std::unique_ptr<Scoreboard> ReadingText::scoreboard(const Description&, std::span<const Truth>,
                                                    Reporter&) const {
  return std::make_unique<LineBoard>();
}

Truth ReadingText::as_truth(const Findings& findings) const {
  return {.text = findings.line.value().text};
}

std::string ReadingText::in_words(const Drift& drift) const {
  return cat("reads ", fixed_text(drift.agreement, 1), "% of the characters as float does");
}

}  // namespace edgewise
