#pragma once

#include "commands/build.h"

namespace edgewise {

enum class ExportFormat { onnx, qdq, tflite };
constexpr auto names(ExportFormat) { return std::array{"onnx", "qdq", "tflite"}; }

struct ExportOptions {
  BuildOptions build;
  std::optional<ExportFormat> format;  ///< Without one, a bundle for the target.
  std::optional<Stage> stage;
  std::optional<int64_t> opset;
};

BuildResult export_model(const ExportOptions& options, Reporter& reporter);

}  // namespace edgewise
