#pragma once

#include <string>
#include <string_view>

#include "base/document.h"

// The subset of CBOR (RFC 8949) that a Document needs: definite lengths and 64-bit floats.
// It is written here because the runtime may depend on the standard library alone.

namespace edgewise {

std::string to_cbor(const Document& document);

/// Throws Invalid unless `bytes` is exactly one item of that subset.
Document from_cbor(std::string_view bytes);

}  // namespace edgewise
