#include "formats/caffe/file.h"

#include <embedded/caffe_schema.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/reflection.h>
#include <google/protobuf/text_format.h>

#include <set>

#include "base/reflect.h"
#include "formats/protobuf.h"
#include "formats/text_file.h"

namespace edgewise::caffe_format {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

/// Keeps the first fault. An unknown field is one, unless it can only be for training.
class Faults : public ProtobufFaults {
 public:
  void error(int line, int column, std::string_view message) override {
    if (first.empty()) first = cat("line ", line + 1, ", column ", column + 1, ": ", message);
  }
  void warning(int line, int column, std::string_view message) override {
    for (const char* type : {"Net", "Layer", "OldLayer", "Rule", "Filler", "Ignored"}) {
      if (message.starts_with(cat("Message type \"", type, "\""))) return;
    }
    error(line, column, message);
  }

  std::string first;
};

class Schema {
 public:
  Schema() {
    pb::io::ArrayInputStream text(embedded::caffe_schema.data(),
                                  static_cast<int>(embedded::caffe_schema.size()));
    Faults faults;
    pb::io::Tokenizer tokens(&text, &faults);
    pb::FileDescriptorProto file;
    pb::compiler::Parser().Parse(&tokens, &file);
    file.set_name("schema.proto");
    pb::DescriptorProto old =
        *std::ranges::find(file.message_type(), "Layer", &pb::DescriptorProto::name);
    old.set_name("OldLayer");
    old.mutable_field(1)->clear_type();
    old.mutable_field(1)->set_type_name("Old.OldType");
    *file.add_message_type() = old;
    require(pool_.BuildFile(file) != nullptr, "the schema is unsound");
  }

  std::unique_ptr<pb::Message> blank(const std::string& type) {
    return std::unique_ptr<pb::Message>(
        factory_.GetPrototype(pool_.FindMessageTypeByName(type))->New());
  }

 private:
  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
};

Schema& schema() {
  static Schema one;
  return one;
}

const Field& field_of(const pb::Message& message, const std::string& name) {
  const Field* field = message.GetDescriptor()->FindFieldByName(name);
  require(field != nullptr, "the schema has no `", name, "`");
  return *field;
}

/// One value for a field that is not repeated.
template <class T, class Getter>
std::vector<T> values_of(const pb::Message& message, const Field& field, Getter get) {
  if (!field.is_repeated()) return {(message.GetReflection()->*get)(message, &field)};
  const auto all = message.GetReflection()->GetRepeatedFieldRef<T>(message, &field);
  std::vector<T> values;
  values.reserve(all.size());
  for (int index = 0; index < all.size(); ++index) values.push_back(all.Get(index));
  return values;
}

bool is_for_testing(const Parameters& layer) {
  const auto holds = [](const Parameters& rule) {
    return !rule.has("phase") || rule.word("phase") == "TEST";
  };
  const auto excludes = [&](const Parameters& rule) { return rule.has("phase") && holds(rule); };
  return layer.has("include") ? std::ranges::any_of(layer.messages("include"), holds)
                              : std::ranges::none_of(layer.messages("exclude"), excludes);
}

DeclaredInput declared(const std::string& name, std::span<const int64_t> sizes) {
  if (sizes.empty()) return {name, "float32", std::nullopt};
  return {name, "float32", mapped(sizes, [](int64_t size) {
            return Dimension{size > 0 ? std::optional(size) : std::nullopt, {}};
          })};
}

void add_declared(Net& net, std::span<const std::string> names,
                  std::span<const Parameters> shapes) {
  for (size_t index = 0; index < names.size(); ++index) {
    net.inputs.push_back(declared(
        names[index], shapes.empty() ? std::vector<int64_t>()
                                     : shapes[std::min(index, shapes.size() - 1)].integers("dim")));
  }
}

/// Gives each write of a blob a tensor of its own, and finds the outputs.
void name_tensors(Net& net) {
  std::map<std::string, int> writes_left;
  std::set<std::string> taken;
  std::map<std::string, int> nodes;
  for (const Layer& layer : net.layers) {
    ++nodes[layer.stored_name];
    for (const std::string& blob : layer.node.outputs) ++writes_left[*taken.insert(blob).first];
  }
  std::map<std::string, std::string> current;
  for (const DeclaredInput& input : net.inputs) {
    ++writes_left[current[input.name] = *taken.insert(input.name).first];
  }
  for (size_t index = 0; index < net.layers.size(); ++index) {
    SourceNode& node = net.layers[index].node;
    if (node.name.empty() || nodes[node.name] > 1) node.name += cat("#", index);
    for (std::string& blob : node.inputs) {
      if (current.contains(blob)) blob = current[blob];
      std::erase(net.outputs, blob);
    }
    for (std::string& blob : node.outputs) {
      std::string name = --writes_left[blob] == 0 ? blob : node.name;
      if (writes_left[blob] > 0 && !taken.insert(name).second) name = cat(blob, "#", index);
      blob = net.outputs.emplace_back(current[blob] = name);
    }
  }
}

}  // namespace

bool Parameters::has(const std::string& field) const {
  const Field& own = field_of(*message_, field);
  return own.is_repeated() ? message_->GetReflection()->FieldSize(*message_, &own) > 0
                           : message_->GetReflection()->HasField(*message_, &own);
}

Parameters Parameters::operator[](const std::string& field) const {
  return Parameters(message_->GetReflection()->GetMessage(*message_, &field_of(*message_, field)));
}

std::vector<Parameters> Parameters::messages(const std::string& field) const {
  const Field& own = field_of(*message_, field);
  if (!own.is_repeated()) return {(*this)[field]};
  std::vector<Parameters> all;
  while (std::ssize(all) < message_->GetReflection()->FieldSize(*message_, &own)) {
    all.emplace_back(message_->GetReflection()->GetRepeatedMessage(*message_, &own,
                                                                   static_cast<int>(all.size())));
  }
  return all;
}

std::vector<std::string> Parameters::words(const std::string& field) const {
  const Field& own = field_of(*message_, field);
  if (own.enum_type() != nullptr) {
    return {std::string(message_->GetReflection()->GetEnum(*message_, &own)->name())};
  }
  return values_of<std::string>(*message_, own, &pb::Reflection::GetString);
}

std::vector<double> Parameters::numbers(const std::string& field) const {
  const Field& own = field_of(*message_, field);
  const auto widened = [](const auto& values) {
    return std::vector<double>(values.begin(), values.end());
  };
  using R = pb::Reflection;
  switch (own.cpp_type()) {
    case Field::CPPTYPE_BOOL: return widened(values_of<bool>(*message_, own, &R::GetBool));
    case Field::CPPTYPE_INT32: return widened(values_of<int32_t>(*message_, own, &R::GetInt32));
    case Field::CPPTYPE_UINT32: return widened(values_of<uint32_t>(*message_, own, &R::GetUInt32));
    case Field::CPPTYPE_INT64: return widened(values_of<int64_t>(*message_, own, &R::GetInt64));
    case Field::CPPTYPE_FLOAT: return widened(values_of<float>(*message_, own, &R::GetFloat));
    default: return values_of<double>(*message_, own, &R::GetDouble);
  }
}

std::vector<int64_t> Parameters::integers(const std::string& field) const {
  return mapped(numbers(field), [&](double value) {
    require(std::abs(value) <= INT32_MAX, "`", field, "` is ", value);
    return static_cast<int64_t>(value);
  });
}

Document Parameters::document() const {
  std::vector<const Field*> fields;
  message_->GetReflection()->ListFields(*message_, &fields);
  Document map(Document::Map{});
  for (const Field* field : fields) {
    const std::string name(field->name());
    const bool is_word = field->enum_type() != nullptr || field->type() == Field::TYPE_STRING;
    const Document list = field->message_type() != nullptr ? to_document(messages(name))
                          : is_word                        ? to_document(words(name))
                                                           : to_document(numbers(name));
    map.add(name, field->is_repeated() ? list : list.as<Document::List>()[0]);
  }
  return map;
}

Net parse_net(std::string_view text) {
  std::unique_ptr<pb::Message> message = schema().blank("Net");
  Faults faults;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&faults);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(16);
  const bool is_whole = parser.ParseFromString(plain_text(std::string(text)), message.get());
  require(is_whole && faults.first.empty(), faults.first);
  const Parameters top(*message);
  Net net{std::move(message), {}, {}, {}};
  const std::vector<std::string> names = top.words("input");
  const std::vector<int64_t> sizes = top.integers("input_dim");
  require(sizes.empty() || sizes.size() == 4 * names.size(),
          "it does not have four `input_dim` for each input");
  if (sizes.empty()) add_declared(net, names, top.messages("input_shape"));
  for (size_t at = 0; at < sizes.size(); at += 4) {
    net.inputs.push_back(declared(names[at / 4], std::span(sizes).subspan(at, 4)));
  }
  require(!top.has("layer") || !top.has("layers"), "it mixes `layer` with the older `layers`");
  for (const Parameters& layer : top.messages(top.has("layer") ? "layer" : "layers")) {
    if (!is_for_testing(layer)) continue;
    if (layer.word("type") == "Input") {
      add_declared(net, layer.words("top"), layer["input_param"].messages("shape"));
      continue;
    }
    net.layers.push_back({{layer.word("name"), layer.words("bottom"), layer.words("top")},
                          layer.word("name"),
                          layer.word("type"),
                          layer});
  }
  name_tensors(net);
  return net;
}

std::map<std::string, std::vector<Tensor>> parse_weights(std::string_view bytes) {
  const std::unique_ptr<pb::Message> message = schema().blank("Weights");
  require(std::in_range<int>(bytes.size()) &&
              message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "it is cut off or corrupt");
  std::map<std::string, std::vector<Tensor>> weights;
  for (const char* list : {"layer", "layers"}) {
    for (const Parameters& layer : Parameters(*message).messages(list)) {
      weights[layer.word("name")] = mapped(layer.messages("blobs"), [](const Parameters& blob) {
        const std::vector<double> numbers =
            blob.numbers(blob.has("double_data") ? "double_data" : "data");
        Tensor tensor(Type::float32({std::ssize(numbers)}));
        std::ranges::copy(numbers, tensor.mutable_values<float>().begin());
        return tensor;
      });
    }
  }
  require(!weights.empty(), "it has no layers");
  return weights;
}

}  // namespace edgewise::caffe_format
