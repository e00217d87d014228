#pragma once

#include "formats/model_format.h"

namespace edgewise::har_format {

ModelFormat format();

}  // namespace edgewise::har_format
