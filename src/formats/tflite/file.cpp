#include "formats/tflite/file.h"

#include <algorithm>
#include <unordered_map>

#include "formats/tflite/builtins.h"
#include "formats/tflite/schema.h"

namespace edgewise::tflite_format {
namespace {

/// Bytes that are either in a table or, in a file too large for that, after the FlatBuffer.
std::string_view payload(std::string_view file, const Table& table, int inside, int offset_id,
                         int size_id) {
  const auto offset = table.scalar<uint64_t>(offset_id);
  const auto size = table.scalar<uint64_t>(size_id);
  if (offset <= 1) return table.bytes(inside);
  require_intact(offset <= file.size() && size <= file.size() - offset,
                 "it is cut off: some of its data lies beyond its end");
  return file.substr(offset, size);
}

FileTensor read_tensor(const Table& table, const std::vector<std::string_view>& buffers) {
  FileTensor result;
  result.name = table.bytes(tensor::name);
  result.type = std::min(table.scalar<ElementType>(tensor::type), ElementType::unknown);
  result.shape = table.list<int32_t>(tensor::shape);
  result.signature = table.list<int32_t>(tensor::signature);
  result.is_variable = table.flag(tensor::is_variable);
  if (const auto index = table.scalar<uint32_t>(tensor::buffer); index != 0) {
    require_intact(index < buffers.size(), "the tensor `", result.name, "` names buffer ", index,
                   " of ", buffers.size());
    result.data = buffers[index];
  }
  const Table levels = table.table(tensor::quantization);
  result.scales = levels.list<float>(quantization::scales);
  if (result.scales == std::vector{0.0F}) result.scales.clear();  // A way to say that it has none.
  result.zero_points = levels.list<int64_t>(quantization::zero_points);
  result.quantized_axis = levels.scalar<int32_t>(quantization::axis);
  if (levels.flag(quantization::details_tag)) result.exotic_storage = "blockwise or custom scales";
  if (table.table(tensor::sparsity).is_present()) result.exotic_storage = "sparse storage";
  if (table.scalar<uint32_t>(tensor::external) != 0) result.exotic_storage = "an external buffer";
  return result;
}

std::vector<TensorId> read_ids(const Table& table, int id, const File& file, TensorId least = 0) {
  std::vector<TensorId> ids = table.list<TensorId>(id);
  for (const TensorId index : ids) {
    require_intact(index >= least && index < std::ssize(file.tensors), "it names tensor ", index,
                   " of ", file.tensors.size());
  }
  return ids;
}

FileNode read_node(std::string_view bytes, const Table& table, const std::vector<Table>& codes,
                   const File& file) {
  const auto index = table.scalar<uint32_t>(node::code_index);
  require_intact(index < codes.size(), "it names operator ", index, " of ", codes.size());
  const int32_t code = std::max<int32_t>(codes[index].scalar<int8_t>(operator_code::small_code),
                                         codes[index].scalar<int32_t>(operator_code::code));
  FileNode result;
  result.is_custom = code == custom_code;
  result.op_type = result.is_custom ? std::string(codes[index].bytes(operator_code::custom_name))
                                    : builtin_name(code);
  result.inputs = read_ids(table, node::inputs, file, omitted);
  result.outputs = read_ids(table, node::outputs, file);
  result.options_tag = table.scalar<uint8_t>(node::options_tag);
  result.options = table.table(node::options);
  result.custom_options =
      payload(bytes, table, node::custom, node::custom_offset, node::custom_size);
  return result;
}

void link_producers(File& file) {
  for (size_t index = 0; index < file.nodes.size(); ++index) {
    for (const TensorId id : file.nodes[index].outputs) {
      FileTensor& output = file.tensors[id];
      require_intact(!output.producer, "two nodes write the tensor `", output.name, "`");
      output.producer = index;
    }
  }
}

/// An empty or repeated name gets the position of the tensor's node, or else the tensor's own.
void make_names_unique(File& file) {
  std::unordered_map<std::string, int> counts;
  for (const FileTensor& each : file.tensors) ++counts[each.name];
  for (size_t index = 0; index < file.tensors.size(); ++index) {
    FileTensor& each = file.tensors[index];
    if (!each.name.empty() && counts[each.name] == 1) continue;
    if (each.name.empty()) {
      each.name = each.producer ? file.nodes[*each.producer].op_type : "tensor";
    }
    each.name += cat("#", each.producer.value_or(index));
    while (!counts.emplace(each.name, 1).second) each.name += cat("#", index);
  }
  for (size_t index = 0; index < file.nodes.size(); ++index) {
    FileNode& each = file.nodes[index];
    each.name =
        each.outputs.empty() ? cat(each.op_type, "#", index) : file.tensors[each.outputs[0]].name;
  }
}

}  // namespace

File parse_file(std::string_view bytes) {
  const Table root = Table::root(bytes);
  const auto version = root.scalar<uint32_t>(model::version);
  require_intact(version == schema_version, "its version is ", version, ", not ", schema_version);
  std::vector<std::string_view> buffers;
  for (const Table& table : root.tables(model::buffers)) {
    buffers.push_back(payload(bytes, table, buffer::data, buffer::offset, buffer::size));
  }
  const std::vector<Table> codes = root.tables(model::operator_codes);
  const std::vector<Table> subgraphs = root.tables(model::subgraphs);
  require_intact(!subgraphs.empty(), "it has no graph");
  const Table& entry = subgraphs.front();

  File file;
  for (const Table& table : entry.tables(subgraph::tensors)) {
    file.tensors.push_back(read_tensor(table, buffers));
  }
  for (const Table& table : entry.tables(subgraph::operators)) {
    file.nodes.push_back(read_node(bytes, table, codes, file));
  }
  file.inputs = read_ids(entry, subgraph::inputs, file);
  file.outputs = read_ids(entry, subgraph::outputs, file);
  link_producers(file);
  make_names_unique(file);
  return file;
}

}  // namespace edgewise::tflite_format
