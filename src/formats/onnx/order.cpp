#include "formats/onnx/order.h"

#include <queue>
#include <unordered_map>

namespace edgewise::onnx_format {

void make_names_unique(std::vector<FileNode>& nodes) {
  std::unordered_map<std::string, int> counts;
  for (const FileNode& node : nodes) ++counts[node.name];
  for (size_t index = 0; index < nodes.size(); ++index) {
    FileNode& node = nodes[index];
    if (node.name.empty() || counts[node.name] > 1) {
      node.name = cat(node.name.empty() ? node.op_type : node.name, "#", index);
    }
  }
}

void put_in_running_order(Body& body) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t index = 0; index < body.nodes.size(); ++index) {
    for (const std::string& name : body.nodes[index].outputs) {
      require(name.empty() || producers.emplace(name, index).second, "two nodes write the tensor `",
              name, "`");
    }
  }
  std::vector<size_t> needed;
  std::vector<bool> seen(body.nodes.size());
  const auto need = [&](const std::string& tensor) -> std::optional<size_t> {
    const auto found = producers.find(tensor);
    if (found == producers.end()) return std::nullopt;
    if (!seen[found->second]) needed.push_back(found->second);
    seen[found->second] = true;
    return found->second;
  };
  for (const std::string& output : body.outputs) need(output);

  std::vector<std::vector<size_t>> readers(body.nodes.size());
  std::vector<int> waiting(body.nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  size_t visited = 0;
  while (visited < needed.size()) {
    const size_t index = needed[visited++];
    for (const std::string& input : body.nodes[index].inputs) {
      if (const auto producer = need(input)) {
        readers[*producer].push_back(index);
        ++waiting[index];
      }
    }
    if (waiting[index] == 0) ready.push(index);
  }
  std::vector<FileNode> order;
  while (!ready.empty()) {
    const size_t index = ready.top();
    ready.pop();
    order.push_back(std::move(body.nodes[index]));
    for (const size_t reader : readers[index]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  require(order.size() == needed.size(), "its nodes form a cycle");
  body.nodes = std::move(order);
}

}  // namespace edgewise::onnx_format
