#include "ir/epilogue.h"

#include "base/reflect.h"
#include "ir/custom.h"

namespace edgewise {

std::vector<Undefined> Epilogue::still_undefined() const {
  std::vector<Undefined> rest = undefined;
  for (const onnx_format::FileNode& node : body.nodes) {
    if (rest.empty() || !is_defined(node.op_type)) continue;
    std::erase_if(rest, [&](const Undefined& one) { return one.node == node.name; });
  }
  return rest;
}

Document Epilogue::document() const {
  Document document = onnx_format::write_body(body);
  put(document, "opset", opset);
  put(document, "inputs", inputs);
  put(document, "undefined", undefined);
  return document;
}

Epilogue Epilogue::from(const Document& document) {
  return {read_field<int64_t>(document, "opset"),
          read_field<std::vector<std::string>>(document, "inputs"),
          onnx_format::read_body(document),
          read_field<std::vector<Undefined>>(document, "undefined")};
}

}  // namespace edgewise
