#include "formats/tflite/writer/draft.h"

#include <set>

namespace edgewise::tflite_format {
namespace {

bool has_setting(const DraftNode& node, int id, const Settings::Field& other_than) {
  const auto found = node.options.fields.find(id);
  return found != node.options.fields.end() && found->second != other_than;
}

int32_t for_type(std::string_view builtin, DType dtype) {
  static const std::set<std::string_view> int8_from_the_start{
      "CAST",        "ELU",          "HARD_SWISH", "LEAKY_RELU", "PRELU", "QUANTIZE",
      "RELU_0_TO_1", "RELU_N1_TO_1", "RESHAPE",    "SELECT_V2",  "TILE"};
  static const std::map<std::pair<std::string_view, DType>, int32_t> later{
      {{"ADD", DType::int64}, 4},
      {{"CONV_2D", DType::int8}, 3},
      {{"DEPTHWISE_CONV_2D", DType::int8}, 3},
      {{"GATHER", DType::boolean}, 3},
      {{"MUL", DType::int64}, 5},
      {{"STRIDED_SLICE", DType::boolean}, 3},
      {{"SUB", DType::int64}, 4},
      {{"TRANSPOSE", DType::boolean}, 3}};
  if (const auto found = later.find({builtin, dtype}); found != later.end()) return found->second;
  return dtype == DType::int8 && !int8_from_the_start.contains(builtin) ? 2 : 1;
}

int32_t for_five_axes(std::string_view builtin) {
  static const std::map<std::string_view, int32_t> versions{
      {"DIV", 2},           {"PAD", 4}, {"PADV2", 4},    {"SLICE", 5},
      {"STRIDED_SLICE", 4}, {"SUB", 3}, {"TRANSPOSE", 4}};
  const auto found = versions.find(builtin);
  return found != versions.end() ? found->second : 1;
}

int32_t for_settings(const Draft& d, const DraftNode& node) {
  const auto scale = [&](TensorId id) { return d.type(id).quantization->scale(); };
  const Options kind = node.options.kind;
  switch (kind) {
    case Options::conv:
      return d.shape(node.inputs[0]).back() != d.shape(node.inputs[1]).back() ? 6 : 1;
    case Options::depthwise_conv:
      return has_setting(node, depthwise_options::dilation_x, 1) ||
                     has_setting(node, depthwise_options::dilation_y, 1)
                 ? 2
                 : 1;
    case Options::transpose_conv: return 3;  // It has a bias.
    case Options::fully_connected:
      return has_setting(node, dense_options::keep_axes, false) ? 5 : 1;
    case Options::resize_bilinear: return has_setting(node, corners_field(kind) + 1, false) ? 3 : 1;
    case Options::resize_nearest:
      return has_setting(node, 0, false) || has_setting(node, 1, false) ? 3 : 1;
    case Options::mul:
      return d.type(node.outputs[0]).is_quantized() &&
                     scale(node.inputs[0]) * scale(node.inputs[1]) >= scale(node.outputs[0])
                 ? 3
                 : 1;
    default: return 1;
  }
}

}  // namespace

int32_t operator_version(const Draft& draft, const DraftNode& node) {
  const Type first = draft.type(node.inputs[0]);
  return std::max({for_type(node.builtin, first.dtype), for_settings(draft, node),
                   draft.shape(node.outputs[0]).rank() > 4 ? for_five_axes(node.builtin) : 1});
}

}  // namespace edgewise::tflite_format
