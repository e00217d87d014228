#include <flatbuffers/flatbuffers.h>

#include <set>

#include "base/version.h"
#include "formats/tflite/builtins.h"
#include "formats/tflite/writer/draft.h"

namespace edgewise::tflite_format {
namespace {

/// For each tensor, how often the outputs and the nodes that they need read it.
std::vector<int> count_reads(const Draft& d) {
  std::vector<int> reads(d.tensors.size());
  for (const TensorId id : d.outputs) ++reads[id];
  for (auto node = d.nodes.rbegin(); node != d.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](TensorId id) { return reads[id] > 0; })) {
      continue;
    }
    for (const TensorId id : node->inputs) ++reads[id];
  }
  return reads;
}

std::optional<int> activation_field(Options kind) {
  switch (kind) {
    case Options::conv: return conv_options::activation;
    case Options::depthwise_conv: return depthwise_options::activation;
    case Options::pool: return pool_options::activation;
    case Options::fully_connected: return dense_options::activation;
    case Options::add:
    case Options::sub:
    case Options::mul: return 0;
    default: return std::nullopt;
  }
}

void fuse_activations(Draft& d) {
  static const std::map<std::string_view, Activation> fusable{
      {"RELU", Activation::relu},
      {"RELU6", Activation::relu6},
      {"RELU_N1_TO_1", Activation::relu_n1_to_1}};
  const std::vector<int> reads = count_reads(d);
  for (DraftNode& node : d.nodes) {
    const auto activation = fusable.find(node.builtin);
    const TensorId x = node.inputs[0];
    const TensorId y = node.outputs[0];
    if (activation == fusable.end() || reads[y] == 0 || reads[x] != 1 || !d.tensors[x].producer ||
        d.type(x) != d.type(y)) {
      continue;
    }
    DraftNode& before = d.nodes[*d.tensors[x].producer];
    const std::optional<int> field = activation_field(before.options.kind);
    if (field && before.options.fields.emplace(*field, activation->second).second) {
      std::swap(before.outputs, node.outputs);  // Nothing reads the activation's node any more.
      std::swap(d.tensors[x].producer, d.tensors[y].producer);
    }
  }
}

ElementType element_type(DType dtype) {
  constexpr std::array by_dtype{ElementType::float32, ElementType::uint8, ElementType::int8,
                                ElementType::int32,   ElementType::int64, ElementType::boolean};
  return by_dtype[static_cast<size_t>(dtype)];
}

class Encoder {
 public:
  explicit Encoder(const Draft& draft) : d_(draft) {
    builder_.ForceDefaults(true);
    buffers_.push_back(table({}));
  }

  std::string run() {
    // The ports come first, so that no other tensor takes one's name.
    const Reference inputs = indices(d_.inputs);
    const Reference outputs = indices(d_.outputs);
    const std::vector<int> reads = count_reads(d_);
    std::vector<Reference> nodes;
    for (const DraftNode& each : d_.nodes) {
      if (reads[each.outputs.back()] > 0) nodes.push_back(encode(each));
    }
    const Reference graph = table({{subgraph::tensors, list(tensors_)},
                                   {subgraph::inputs, inputs},
                                   {subgraph::outputs, outputs},
                                   {subgraph::operators, list(nodes)}});
    const Reference root = table({{model::version, static_cast<int32_t>(schema_version)},
                                  {model::operator_codes, list(codes_)},
                                  {model::subgraphs, list(std::vector{graph})},
                                  {model::description, text(std::string(program_version()))},
                                  {model::buffers, list(buffers_)}});
    builder_.Finish(root, "TFL3");
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  using Reference = flatbuffers::Offset<void>;
  using Field = std::variant<uint8_t, int32_t, float, Reference>;
  using Fields = std::vector<std::pair<int, Field>>;

  Reference table(const Fields& fields) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& field : fields) {
      const auto slot =
          flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field.first));
      std::visit(
          [&]<class T>(T value) {
            if constexpr (std::is_same_v<T, Reference>) {
              builder_.AddOffset(slot, value);
            } else {
              builder_.AddElement(slot, value, T{});
            }
          },
          field.second);
    }
    return builder_.EndTable(start);
  }

  template <class T>
  Reference list(const std::vector<T>& values) {
    return builder_.CreateVector(values).Union();
  }
  Reference text(const std::string& value) { return builder_.CreateString(value).Union(); }

  int32_t buffer_for(std::string_view bytes) {
    const auto [entry, is_new] = shared_.emplace(bytes, static_cast<int32_t>(buffers_.size()));
    if (!is_new) return entry->second;
    constexpr size_t alignment = 16;  // Kernels and NPUs read weights where they lie in the file.
    constexpr size_t room_for_tables = size_t{64} << 20U;
    require(builder_.GetSize() + bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE - room_for_tables,
            "its weights take 2 GB or more");
    builder_.ForceVectorAlignment(bytes.size(), 1, alignment);
    const auto data =
        builder_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    buffers_.push_back(table({{buffer::data, data.Union()}}));
    return entry->second;
  }

  Reference encode(const DraftTensor& t) {
    std::string name = t.name;
    while (name.empty() || !names_.insert(name).second) name += cat("#", tensors_.size());
    Fields fields{
        {tensor::shape, list(std::vector<int32_t>(t.type.shape.begin(), t.type.shape.end()))},
        {tensor::type, static_cast<uint8_t>(element_type(t.type.dtype))},
        {tensor::buffer, t.data ? buffer_for(t.data->bytes()) : 0},
        {tensor::name, text(name)}};
    if (const std::optional<Quantization>& q = t.type.quantization) {
      const Reference levels =
          table({{quantization::scales, list(q->scales)},
                 {quantization::zero_points, list(Integers(q->scales.size(), q->zero_point))},
                 {quantization::axis, t.quantized_axis}});
      fields.emplace_back(tensor::quantization, levels);
    }
    return table(fields);
  }

  Reference indices(std::vector<TensorId> ids) {
    for (TensorId& id : ids) {
      const auto [entry, is_new] = index_.emplace(id, static_cast<TensorId>(tensors_.size()));
      if (is_new) tensors_.push_back(encode(d_.tensors[id]));
      id = entry->second;
    }
    return list(ids);
  }

  int32_t code_for(const DraftNode& each) {
    const int32_t code = builtin_code(each.builtin);
    const int32_t version = operator_version(d_, each);
    const auto [entry, is_new] =
        code_index_.emplace(std::pair(code, version), static_cast<int32_t>(codes_.size()));
    if (is_new) {
      codes_.push_back(
          table({{operator_code::small_code, static_cast<uint8_t>(std::min(code, INT8_MAX))},
                 {operator_code::version, version},
                 {operator_code::code, code}}));
    }
    return entry->second;
  }

  Reference encode(const DraftNode& each) {
    Fields fields{{node::code_index, code_for(each)},
                  {node::inputs, indices(each.inputs)},
                  {node::outputs, indices(each.outputs)}};
    if (each.options.kind == Options::none) return table(fields);
    const auto stored = []<class T>(T value) -> Field {
      if constexpr (sizeof(T) == 1) {
        return static_cast<uint8_t>(value);
      } else {
        return value;
      }
    };
    Fields options;
    for (const auto& [id, value] : each.options.fields) {
      options.emplace_back(id, std::visit(stored, value));
    }
    fields.emplace_back(node::options_tag, static_cast<uint8_t>(each.options.kind));
    fields.emplace_back(node::options, table(options));
    return table(fields);
  }

  const Draft& d_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Reference> tensors_;
  std::vector<Reference> buffers_;
  std::map<std::string_view, int32_t> shared_;  ///< Buffers by their contents.
  std::vector<Reference> codes_;
  std::map<TensorId, TensorId> index_;  ///< From the draft's tensors to the file's.
  std::map<std::pair<int32_t, int32_t>, int32_t> code_index_;
  std::set<std::string> names_;
};

}  // namespace

std::string finish(Draft draft) {
  fuse_activations(draft);
  return Encoder(draft).run();
}

}  // namespace edgewise::tflite_format
