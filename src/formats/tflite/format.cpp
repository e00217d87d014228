#include "formats/tflite/format.h"
#include <embedded/tflite_reference_py.h>
#include <cstring>
#include "formats/tflite/file.h"

namespace edgewise::tflite_format {
namespace {

Skeleton read_skeleton(std::string_view model) {
  const File file = parse_file(model);
  const auto names_of = [&](const std::vector<TensorId>& ids) {
    std::vector<std::string> list;
    list.reserve(ids.size());
    for (const TensorId id : ids) {
      list.push_back(id == omitted ? "" : file.tensors[id].name);
    }
    return list;
  };
  Skeleton skeleton{{}, names_of(file.inputs), names_of(file.outputs), {}, {}};
  for (const FileTensor& tensor : file.tensors) {
    skeleton.tensors.push_back(
        {tensor.name, cat(tensor.type), as_words(tensor.shape), !tensor.data.empty()});
    const auto count = static_cast<int64_t>(tensor.data.size() / sizeof(int32_t));
    if (tensor.type == ElementType::int32 && tensor.scales.empty() && count > 0 &&
        count <= longest_small_list) {
      std::vector<int32_t> values(count);
      std::memcpy(values.data(), tensor.data.data(), count * sizeof(int32_t));
      skeleton.tensors.back().values.emplace(values.begin(), values.end());
    }
  }
  for (const FileNode& node : file.nodes) {
    skeleton.nodes.push_back(
        {node.name, node.op_type, names_of(node.inputs), names_of(node.outputs), {}});
  }
  return skeleton;
}

}  // namespace

ModelFormat format() {
  return {
      .name = "tflite",
      .extension = ".tflite",
      .is_it =
          [](std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; },
      .import = import_tflite,
      .skeleton = read_skeleton,
      .runtime = "litert",
      .runtime_script = embedded::tflite_reference_py};
}

}  // namespace edgewise::tflite_format
