#pragma once

#include <cstdint>
#include <string_view>

#include "base/function_ref.h"

namespace edgewise {

/// Bytes that need not all be in memory.
struct ByteSource {
  int64_t size = 0;
  /// Gives `count` bytes, or those up to the end. They are valid until the next call.
  FunctionRef<std::string_view(int64_t offset, int64_t count)> read;
};

}  // namespace edgewise
