#pragma once

#include "base/thread_pool.h"
#include "data/transform/chain.h"
#include "pipeline/model_file.h"

namespace edgewise {

/// `frames` are what the model's camera would give at the input's size.
enum class SampleFormat { npy, raw, frames };
constexpr auto names(SampleFormat) { return std::array{"npy", "raw", "frames"}; }

struct PreprocessOptions {
  ModelOptions model;  ///< With a chain there is no model, and its file is one more path.
  std::vector<std::string> paths;
  std::optional<Path> chain;
  std::vector<std::string> transformers;  ///< After those of `chain`.
  std::optional<transform::Reading> reading;
  std::optional<SampleFormat> format;
  Path output;
  int threads = available_threads();
};

struct PreparedSample {
  std::string input;
  Shape shape;
  DType dtype = DType::float32;
  float low = 0;
  float high = 0;

  static void fields(auto& self, auto&& field) {
    field("input", self.input);
    field("shape", self.shape);
    field("dtype", self.dtype);
    field("min", self.low);
    field("max", self.high);
  }
};

struct PreprocessResult {
  std::vector<PreparedSample> samples;
  std::vector<Path> files;
};

PreprocessResult preprocess_images(const PreprocessOptions& options, Reporter& reporter);

}  // namespace edgewise
