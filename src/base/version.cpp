#include "base/version.h"

namespace edgewise {

std::string_view version_number() { return EDGEWISE_VERSION; }

std::string_view program_version() { return "edgewise " EDGEWISE_VERSION; }

}  // namespace edgewise
