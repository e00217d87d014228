#pragma once

#include "pipeline/vendor_build.h"
#include "report/page.h"

namespace edgewise {

/// The routes that were tried, and what the vendor's compiler says of the one that is kept.
std::vector<Table> describe(const VendorBuild& build);

/// Puts what was measured before what was estimated.
void add_build(const VendorBuild& build, Page& page);

}  // namespace edgewise
