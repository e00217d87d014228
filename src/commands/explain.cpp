#include "commands/explain.h"

#include <embedded/explanations.h>

#include <algorithm>

#include "base/nearest.h"

namespace edgewise {
namespace {

std::vector<Explanation> all_explanations() {
  std::vector<Explanation> entries;
  bool inside = false;
  for (const std::string_view line : split(embedded::explanations, '\n')) {
    if (line.starts_with('#')) {
      inside = line.starts_with("### ");
      if (inside) entries.push_back({std::string(line.substr(4)), {}});
    } else if (inside) {
      entries.back().text.append(line).append("\n");
    }
  }
  for (Explanation& entry : entries) entry.text = std::string(trim(entry.text));
  return entries;
}

/// Takes the code as it is pasted from a message too: `error[free-axes]:`.
std::string bare_code(std::string_view text) {
  text.remove_prefix(text.find('[') + 1);
  std::string code = lowercase(trim(text.substr(0, text.find(']'))));
  std::replace(code.begin(), code.end(), '_', '-');
  return code;
}

}  // namespace

ExplainResult explain_code(const ExplainOptions& options, Reporter& /*reporter*/) {
  std::vector<Explanation> entries = all_explanations();
  if (!options.code) return {std::move(entries)};
  const std::string wanted = bare_code(*options.code);
  std::vector<std::string> codes;
  for (const Explanation& entry : entries) {
    if (entry.code == wanted) return {{entry}};
    codes.push_back(entry.code);
  }
  throw Error("usage"_code, cat("`", *options.code, "` is not a diagnostic's code"),
              cat("the nearest are: ", join(nearest_names(wanted, codes, 3)),
                  "; `edgewise explain` lists them all"));
}

}  // namespace edgewise
