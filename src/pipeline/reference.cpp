#include "pipeline/reference.h"

#include <embedded/pipeline_reference_py.h>
#include "formats/file_kind.h"
#include "host/process.h"
#include "output/output_files.h"
#include "tensor/npy.h"

namespace edgewise {

ReferenceRun run_reference(const SourceFiles& source, std::span<const Port> ports,
                           std::span<const Tensor> inputs) {
  ReferenceRun run{is_tflite(source.model) ? "litert" : "onnxruntime", {}};
  const TemporaryFolder folder;
  const Path model = folder.path / "source" / "edgewise-model";
  const char* python = std::getenv("EDGEWISE_PYTHON");
  std::vector<std::string> words{python != nullptr ? python : "python3",
                                 folder.path / "reference.py", run.runtime, model, folder.path};
  OutputFiles files({});
  files.add(words[1], embedded::pipeline_reference_py);
  files.add(model, source.model);
  for (const auto& [location, bytes] : source.external) {
    require(stays_inside(location), "a weight file lies outside the model's folder");
    files.add(model.parent_path() / Path(location).lexically_normal(), bytes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    files.add(folder.path / cat("input_", i, ".npy"), to_npy(inputs[i].view()));
    words.insert(words.end(), {ports[i].name, ports[i].dtype});
  }
  Reporter unheard;
  files.commit(unheard);
  const ProgramRun script = run_program(std::move(words));
  require(script.status == 0, script.errors.empty() ? "Python ended with no message"
                                                    : split(trim(script.errors), '\n').back());
  const auto output = [&] { return folder.path / cat("output_", run.outputs.size(), ".npy"); };
  while (exists(output())) run.outputs.push_back(from_npy(read_file(output())));
  return run;
}

}  // namespace edgewise
