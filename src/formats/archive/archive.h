#pragma once

#include "base/files.h"
#include "formats/source.h"

// The .ewa container. See docs/formats.md.

namespace edgewise {

/// The forms that a model goes through, in order.
enum class Stage { source, parsed, optimized, quantized, compiled };
constexpr auto names(Stage) {
  return std::array{"source", "parsed", "optimized", "quantized", "compiled"};
}

struct Archive {
  SourceFiles source;
  Description description;
  std::map<Stage, Graph> graphs;
};

/// Also true for the first bytes of one, so that a cut-off file is named as such.
bool looks_like_archive(std::string_view bytes);

void write_archive(const Archive& archive, Sink sink);

/// `path` is for messages.
Archive read_archive(std::string_view bytes, const Path& path);

}  // namespace edgewise
