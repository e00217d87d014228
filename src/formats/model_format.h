#pragma once

#include "base/files.h"
#include "formats/skeleton.h"
#include "formats/source.h"

namespace edgewise {

/// A kind of file that holds a trained model.
struct ModelFormat {
  std::string_view name;
  std::string_view extension;
  bool (*is_it)(std::string_view bytes);
  /// Asked last, for a damaged file of a format without a signature.
  bool (*may_be)(std::string_view bytes) = nullptr;
  /// A weight file that `source.external` lacks is read from beside `path` and added to it. Throws
  /// one Error with every problem that it can find.
  Import (*import)(SourceFiles& source, const Path& path, const GivenInputs&, Reporter&);
  /// Adds the weight files alone, if a model can have any.
  void (*read_weights)(SourceFiles& source, const Path& path) = nullptr;
  /// Throws Invalid.
  Skeleton (*skeleton)(std::string_view bytes);
  /// That of ONNX's default domain, without reading the graph.
  std::optional<int64_t> (*opset)(std::string_view bytes) = nullptr;
  bool takes_weights = false;  ///< From a file that the user may name.
  /// The Python package that defines what a model computes, if one is open, and a script whose
  /// `run` calls it.
  std::string_view runtime;
  std::string_view runtime_script;
};

std::span<const ModelFormat> all_formats();
/// Null if there is none of that name.
const ModelFormat* format_named(std::string_view name);

}  // namespace edgewise
