#pragma once

#include "base/document.h"
#include "formats/file_bytes.h"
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
  std::vector<Model> smaller = {};  ///< At its inputs' `smaller_shapes`, and at the first stage.
  Document choices = {};            ///< The target and the precisions. Null before version 4.
};

/// Also true for the first bytes of one, so that a cut-off file is named as such.
bool looks_like_archive(std::string_view bytes);

void write_archive(const Archive& archive, Sink sink);

/// To run an archive, its last graph is enough.
enum class ArchivePart { all, last_graph };

/// `path` is for messages.
Archive read_archive(const FileBytes& file, const Path& path, ArchivePart part = ArchivePart::all);

}  // namespace edgewise
