#pragma once

#include <list>
#include <unordered_map>

#include "base/byte_source.h"
#include "base/document.h"
#include "ir/model.h"

// The one encoding of a graph, shared by archives and compiled models. See docs/formats.md.

namespace edgewise {

/// The bytes of constants, each once and on a 64-byte boundary. The tensors must outlive it.
class ConstantPool {
 public:
  /// The tensor's offset.
  int64_t add(const Tensor& tensor);
  /// The bytes, without a copy of them.
  const std::vector<std::string_view>& pieces() const { return pieces_; }
  int64_t size() const { return size_; }

 private:
  std::vector<std::string_view> pieces_;
  std::list<std::string> packed_;
  int64_t size_ = 0;
  std::unordered_map<std::string_view, int64_t> offsets_;
};

Document write_graph(const Graph& graph, ConstantPool& constants);

/// Gives a verified model, or throws Invalid.
Model read_model(const Document& description, const Document& graph, ByteSource constants);

// The same model at its inputs' `smaller_shapes`. Each is a patch for the largest's description and
// one for its `graph`.
Document write_smaller(std::span<const Model> smaller, const Description& largest,
                       const Document& graph, ConstantPool& constants);
std::vector<Model> read_smaller(const Document& list, const Document& description,
                                const Document& graph, ByteSource constants);

}  // namespace edgewise
