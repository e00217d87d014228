#pragma once

#include "base/document.h"

namespace edgewise {

/// The value of an unquoted scalar as OmegaConf reads it. That is YAML 1.1, where `no` is false and
/// `010` is 8, except that `1e-5` is a number and a date is text. Throws Invalid if out of range.
Document read_plain_scalar(std::string_view text);

/// The spelling of anything but a list or map that has items.
std::string scalar_yaml(const Document& value);

}  // namespace edgewise
