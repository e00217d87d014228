#include "flow/user_config.h"

namespace edgewise {

std::unique_ptr<UserConfig> open_model_script(const Path& path, Reporter& /*reporter*/) {
  throw Error(code::config_invalid, cat("cannot read `", path, "`"), "give flags instead");
}

}  // namespace edgewise
