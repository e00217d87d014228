#include "formats/foreign.h"

#include <array>
#include <cstring>

#include "base/diagnostic.h"
#include "base/text.h"
#include "formats/protobuf_outline.h"

namespace edgewise {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view from_graph_def =
    "make ONNX with `python -m tf2onnx.convert --graphdef FILE.pb --inputs INPUT:0 --outputs "
    "OUTPUT:0 --output model.onnx`, or TFLite with "
    "`tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(FILE, [INPUT], [OUTPUT]).convert()`";
constexpr std::string_view from_keras =
    "make TFLite with "
    "`tf.lite.TFLiteConverter.from_keras_model(keras.models.load_model(FILE)).convert()`, or ONNX "
    "with `keras.models.load_model(FILE).export(\"model.onnx\", format=\"onnx\")`";
constexpr std::string_view from_compiler =
    "give the model from before that compiler; to run on the board, `convert --target` makes a "
    "bundle of it";
constexpr std::string_view from_pytorch =
    "build the model in Python, load these weights and call `torch.onnx.export(model.eval(), "
    "(example_input,), \"model.onnx\")`; an Ultralytics model can be given to `convert` or `parse` "
    "by name, or exported with `yolo export model=FILE "
    "format=onnx`";
constexpr std::string_view from_paddle =
    "make ONNX with `paddle2onnx --model_dir FOLDER --model_filename MODEL_FILE --params_filename "
    "FILE.pdiparams --save_file model.onnx`";
constexpr std::string_view from_darknet =
    "make ONNX from the .cfg and the .weights file with pytorch-YOLOv4's `python "
    "demo_darknet2onnx.py FILE.cfg FILE.names FILE.weights IMAGE 1`";

struct Clue {
  std::string_view text;
  ForeignKind kind;
};

/// Custom operators, by their beginnings.
constexpr std::array<Clue, 6> compiled_nodes{{
    {"ethos-u",
     {"already compiled for an Ethos-U",
      "give the TFLite file from before Vela, whose name does not end in `_vela`"}},
    {"edgetpu-custom-op", {"already compiled for an Edge TPU", from_compiler}},
    {"NeutronGraph", {"already compiled for a Neutron NPU", from_compiler}},
    {"vsi-npu", {"already compiled for a VeriSilicon NPU", from_compiler}},
    {"com.microsoft::EPContext", {"already compiled for an execution provider", from_compiler}},
    {"horizon::HzSQuantized",
     {"already quantized by hb_mapper, in its own operators", from_compiler}},
}};

constexpr std::array<Clue, 18> beginnings{{
    {"\x01HEF", {"already compiled for a Hailo chip", from_compiler}},
    {"RKNN", {"already compiled for a Rockchip NPU", from_compiler}},
    {"HBDK", {"already compiled for a D-Robotics BPU", from_compiler}},
    {"ptrt", {"already compiled by TensorRT", from_compiler}},
    {"ftrt", {"already compiled by TensorRT", from_compiler}},
    {"LDMK", {"already compiled by nncase", from_compiler}},
    {"7767517", {"an ncnn network", "give the ONNX or Caffe model that it was converted from"}},
    {"\x89HDF", {"an HDF5 file, as Keras saves models", from_keras}},
    {"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20",
     {"a PyTorch checkpoint in the old pickle format", from_pytorch}},
    {"\x80\x02", {"a Python pickle, perhaps a PyTorch checkpoint", from_pytorch}},
    {"\x80\x03", {"a Python pickle, perhaps a PyTorch checkpoint", from_pytorch}},
    {"\x80\x04", {"a Python pickle, perhaps a PyTorch checkpoint", from_pytorch}},
    {"\x80\x05", {"a Python pickle, perhaps a PyTorch checkpoint", from_pytorch}},
    {"version https://git-lfs",
     {"a Git LFS pointer", "fetch the real file with `git lfs install && git lfs pull`"}},
    {"\xff\xd8\xff", {"a JPEG image", give_a_model}},
    {"\x89PNG", {"a PNG image", give_a_model}},
    {"\x93NUMPY", {"a NumPy array", give_a_model}},
    {"<", {"a web page or XML", "download the model itself, not the page that links to it"}},
}};

/// Ends of members' names. A TorchScript file has a `data.pkl` too.
constexpr std::array<Clue, 5> zip_members{{
    {"/constants.pkl",
     {"a TorchScript model",
      "make ONNX with `torch.onnx.export(torch.jit.load(FILE), (example_input,), \"model.onnx\", "
      "dynamo=False)`"}},
    {"/archive_format",
     {"a PyTorch exported program",
      "make ONNX with `torch.onnx.export(torch.export.load(FILE), f=\"model.onnx\", "
      "dynamo=True)`"}},
    {"/data.pkl", {"a PyTorch checkpoint", from_pytorch}},
    {"model.weights.h5", {"a Keras model", from_keras}},
    {"saved_model.pb", {"a ZIP file of a TensorFlow SavedModel", saved_model.help}},
}};

bool holds(std::string_view bytes, std::string_view part) {
  return bytes.find(part) != std::string_view::npos;
}

ForeignKind zip_kind(std::string_view bytes) {
  // Names are never compressed, so even a cut-off file shows those that it reaches.
  for (const auto& [name, kind] : zip_members) {
    if (holds(bytes, name)) return kind;
  }
  return {"a ZIP file", "unpack it, and give the ONNX or TFLite model inside"};
}

/// The length of a JSON header, and then that header.
bool is_safetensors(std::string_view bytes) {
  uint64_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') return false;
  std::memcpy(&length, bytes.data(), sizeof length);
  return length <= UINT32_MAX && holds(bytes.substr(sizeof length, length), "\"data_offsets\"");
}

/// Three 32-bit numbers give the version, 0.1 or 0.2 and a small revision.
bool is_darknet_weights(std::string_view bytes) {
  return (bytes.starts_with("\0\0\0\0\1\0\0\0"sv) || bytes.starts_with("\0\0\0\0\2\0\0\0"sv)) &&
         bytes.size() > 16 && bytes.substr(9, 3) == "\0\0\0"sv;
}

/// Its first node has a name and an operator, which is capitalized.
bool is_graph_def(const ProtobufOutline& graph) {
  const ProtobufOutline node = graph.message(1);
  const std::string_view op = node.bytes(2);
  return node.is_whole() && node.has_bytes(1) && !op.empty() && op[0] >= 'A' && op[0] <= 'Z';
}

std::optional<ForeignKind> protobuf_kind(std::string_view bytes) {
  const ProtobufOutline top(bytes);
  // A version, then a meta graph with its description and its graph.
  if (top.has_number(1) && top.message(2).has_bytes(1) && top.message(2).has_bytes(2) &&
      top.message(2).message(2).has_bytes(1)) {
    return saved_model;
  }
  // The first block has its own index and its parent's, then variables.
  if (const ProtobufOutline block = top.message(1);
      block.has_number(1) && block.has_number(2) && block.has_bytes(3)) {
    return {{"a PaddlePaddle model", from_paddle}};
  }
  // Its graph is a protobuf message, with the BPU's instructions inside.
  if (holds(bytes.substr(0, 1 << 20), "HBDK")) {
    return {{"already compiled for a D-Robotics BPU", from_compiler}};
  }
  if (is_graph_def(top)) return {{"a frozen TensorFlow graph", from_graph_def}};
  // Layers have a name and a type: a string in field 100's, and a number in older field 2's.
  if ((top.message(100).has_bytes(1) && top.message(100).has_bytes(2)) ||
      (top.message(2).has_bytes(4) && top.message(2).has_number(5))) {
    return {{"the weights of a Caffe model",
             "give its deploy .prototxt, and if their names differ, this file with --weights"}};
  }
  return std::nullopt;
}

std::optional<ForeignKind> text_kind(std::string_view bytes) {
  const std::string text = without_comments(bytes);
  if (holds(text, "\0"sv)) return std::nullopt;
  if (text.starts_with("saved_model_schema_version:")) return saved_model;
  if (text.starts_with("node{") && holds(text, "op:")) {
    return {{"a TensorFlow graph in text form",
             "if it holds the weights, make TFLite with "
             "`tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(FILE, [INPUT], "
             "[OUTPUT]).convert()`; if not, do that with the frozen .pb file that came with it"}};
  }
  if (text.starts_with("[net]") || text.starts_with("[network]")) {
    return {{"a Darknet network description", from_darknet}};
  }
  if (text.starts_with('{') && holds(text, R"("magic":"pir")")) {
    return {{"a PaddlePaddle model", from_paddle}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<ForeignKind> foreign_kind(std::string_view bytes) {
  // First, because its length can be any of the other beginnings.
  if (is_safetensors(bytes)) return {{"a safetensors file, with weights only", from_pytorch}};
  if (bytes.starts_with("PK\3\4")) return zip_kind(bytes);
  if (is_darknet_weights(bytes)) return {{"a Darknet weights file", from_darknet}};
  for (const auto& [beginning, kind] : beginnings) {
    if (bytes.starts_with(beginning)) return kind;
  }
  if (const auto kind = text_kind(bytes)) return kind;
  return protobuf_kind(bytes);
}

void refuse(const Path& path, const ForeignKind& kind) {
  throw Error("wrong-file-kind"_code, cat("`", path, "` is ", kind.what), std::string(kind.help));
}

void refuse_compiled(const Path& path, std::string_view op_type) {
  for (const auto& [beginning, kind] : compiled_nodes) {
    if (op_type.starts_with(beginning)) refuse(path, kind);
  }
}

std::string without_comments(std::string_view bytes) {
  constexpr size_t enough = 1 << 16;
  std::string text;
  std::string start(bytes.substr(0, enough));
  std::ranges::replace(start, '\r', '\n');
  for (const std::string_view line : split(start, '\n')) {
    for (const char c : line.substr(0, line.find('#'))) {
      if (c != ' ' && c != '\t') text += c;
    }
  }
  return text;
}

}  // namespace edgewise
