#pragma once

#include <ostream>

#include "base/document.h"
#include "commands/analyze.h"

namespace edgewise::cli {

Document as_json(const Analysis& analysis);
void print(std::ostream& out, const Analysis& analysis);

}  // namespace edgewise::cli
