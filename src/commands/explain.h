#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"

namespace edgewise {

struct ExplainOptions {
  std::optional<std::string> code;  ///< Without one, all codes are listed.
};

struct Explanation {
  std::string code;
  std::string text;
};

struct ExplainResult {
  std::vector<Explanation> entries;
};

/// From explanations.md, which is built into the program. Throws an Error for an unknown code.
ExplainResult explain_code(const ExplainOptions& options, Reporter& reporter);

}  // namespace edgewise
