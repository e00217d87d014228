#pragma once

#include "base/document.h"

namespace edgewise {

/// What turns `base` into `other`: `{"is": other}`, or where they have the same keys or length,
/// `{"at": [[position, patch], …]}`. Null if they are equal.
Document patch_between(const Document& base, const Document& other);

/// Throws Invalid.
Document patched(const Document& base, const Document& patch);

}  // namespace edgewise
