#pragma once

#include "commands/run.h"
#include "data/dumps/dumps.h"

namespace edgewise {

struct DecodeDumpsOptions {
  ModelOptions model;  ///< Its file may also be a bundle or its manifest.
  std::vector<std::string> dumps;
  DumpFlags storage;
  std::optional<Path> image;
  std::optional<ImageSize> image_size;
  DecodeOptions decode;
  std::optional<Path> output;
};

/// What a vendor's runtime has given for one image, as `run` would report it.
RunResult decode_dumps(const DecodeDumpsOptions& options, ResultSink deliver, Reporter& reporter);

}  // namespace edgewise
