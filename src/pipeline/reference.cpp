#include "pipeline/reference.h"

#include <embedded/pipeline_reference_py.h>

#include "formats/inputs.h"
#include "host/process.h"
#include "output/output_files.h"
#include "tensor/npy.h"

namespace edgewise {

std::vector<Tensor> run_reference(const SourceFiles& source, const Description& model,
                                  std::span<const Tensor> inputs) {
  require(!source.format->runtime.empty(), "no open runtime reads such a file");
  const TemporaryFolder folder;
  const Path file = folder.path / "source" / "edgewise-model";
  std::vector<std::string> words{users_python(), folder.path / "reference.py",
                                 folder.path / "runtime.py", file, folder.path};
  OutputFiles files({});
  files.add(words[1], embedded::pipeline_reference_py);
  files.add(words[2], source.format->runtime_script);
  files.add(file, source.model);
  for (const auto& [location, bytes] : source.external) {
    require(stays_inside(location), "a weight file lies outside the model's folder");
    files.add(file.parent_path() / Path(location).lexically_normal(), bytes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    files.add(folder.path / cat("input_", i, ".npy"), to_npy(inputs[i].view()));
    words.insert(words.end(), {model.inputs[i].name, model.inputs[i].dtype});
  }
  size_t index = inputs.size();
  for (const FixedInput& fixed : model.fixed_inputs) {
    const DType dtype =
        fixed.dtype.find("float") != std::string::npos ? DType::float32 : DType::int64;
    files.add(folder.path / cat("input_", index++, ".npy"), to_npy(tensor_of(fixed, dtype).view()));
    words.insert(words.end(), {fixed.name, fixed.dtype});
  }
  Reporter unheard;
  files.commit(unheard);
  const ProgramRun script = run_program(std::move(words));
  require(script.status == 0, script.errors.empty() ? "Python ended with no message"
                                                    : split(trim(script.errors), '\n').back());
  const auto output = [&](size_t index) { return folder.path / cat("output_", index, ".npy"); };
  const size_t count = model.outputs.size() + model.dropped_outputs.size();
  require(exists(output(count - 1)) && !exists(output(count)), source.format->runtime,
          " does not give ", counted(count, "output"));
  std::vector<Tensor> outputs;
  while (outputs.size() < model.outputs.size()) {
    outputs.push_back(from_npy(read_file(output(model.source_index(outputs.size())))));
  }
  return outputs;
}

}  // namespace edgewise
