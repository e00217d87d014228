#include "pipeline/checkpoint.h"

#include <embedded/pipeline_ultralytics_export_py.h>

#include "host/child.h"
#include "host/process.h"
#include "output/output_files.h"

namespace edgewise {

bool is_ultralytics_checkpoint(std::string_view bytes) {
  // PyTorch stores the pickle first, and does not compress it. That names the model's class.
  const auto holds = [&](std::string_view part) {
    return bytes.find(part) != std::string_view::npos;
  };
  return bytes.starts_with("PK\3\4") && holds("/data.pkl") && holds("ultralytics.nn.tasks\n") &&
         !holds("/constants.pkl");
}

std::string exported_by_ultralytics(std::string_view bytes, const Path& path,
                                    const GivenInputs& given, Reporter& reporter) try {
  reporter.note(
      "checkpoint-loaded"_code,
      cat("`", path, "` is exported by your Ultralytics, which runs the code in that file"),
      "give only a .pt that you trust");
  // It writes beside the checkpoint, where the user may have an export of their own.
  const TemporaryFolder folder;
  std::vector<std::string> words{users_python(), folder.path / "export.py",
                                 folder.path / "model.pt"};
  if (given.shapes.size() == 1 && given.shapes.begin()->second.rank() == 4) {
    for (const int axis : {0, 2, 3}) words.push_back(cat(given.shapes.begin()->second[axis]));
  }
  OutputFiles files({});
  files.add(words[1], embedded::pipeline_ultralytics_export_py);
  files.add(words[2], bytes);
  Reporter unheard;
  files.commit(unheard);
  reporter.step("exporting to ONNX");
  const Path log = folder.path / "log.txt";
  // It would otherwise install packages, and report its use.
  const std::string ending =
      Child(words, folder.path, log, {"YOLO_AUTOINSTALL=false", "YOLO_OFFLINE=true"}).wait();
  require(ending.empty(), join(last_lines(log, 1)), " (Python ", ending, ")");
  return read_file(folder.path / "model.onnx");
} catch (const Invalid& cause) {
  throw Error(
      "checkpoint-failed"_code, cat("Ultralytics has not exported `", path, "`: ", cause.what()),
      "run `pip install ultralytics onnx` for python3, or set EDGEWISE_PYTHON to the Python that "
      "you trained with");
}

}  // namespace edgewise
