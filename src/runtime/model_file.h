#pragma once

#include "base/files.h"
#include "ir/model.h"

// The .ewm container. See docs/formats.md.

namespace edgewise {

/// Also true for the first bytes of one, so that a cut-off file is named as such.
bool looks_like_compiled_model(std::string_view bytes);

/// `smaller` is the model at each of its inputs' `smaller_shapes`. Equal weights are stored once.
std::string write_compiled_model(const Model& model, std::span<const Model> smaller = {});

struct CompiledModel : Model {
  std::vector<Model> smaller;
};

/// `path` is for messages.
CompiledModel read_compiled_model(std::string_view bytes, const Path& path);

/// The same without holding the file in memory. Gives nothing unless the path is a regular file
/// that starts as a compiled model does.
std::optional<CompiledModel> open_compiled_model(const Path& path);

/// Throws the Error for a file whose format version is beyond `supported`.
void check_format_version(int64_t version, int64_t supported, const Path& path);

}  // namespace edgewise
