#pragma once

#include <edgewise/edgewise.h>

#include "base/diagnostic.h"

namespace edgewise::capi {

/// Keeps the exception in flight for `ew_last_error`.
ew_status record_failure() noexcept;

/// No exception passes it.
template <class Work>
ew_status guarded(Work work) noexcept {
  try {
    work();
    return EW_OK;
  } catch (...) {
    return record_failure();
  }
}

template <class... Parts>
void require_of_caller(bool condition, const Parts&... cause) {
  if (!condition) throw Error("usage"_code, cat(cause...), "see edgewise.h");
}

template <class T>
T& required(T* pointer, std::string_view name) {
  require_of_caller(pointer != nullptr, "`", name, "` is null");
  return *pointer;
}

inline void require_index(size_t index, size_t count, std::string_view noun) {
  require_of_caller(index < count, "there is no ", noun, " ", index, "; the model has ", count);
}

}  // namespace edgewise::capi
