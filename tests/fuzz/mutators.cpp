#include <onnx/onnx_pb.h>

#include <cmath>
#include <cstring>

#include "base/cbor.h"
#include "base/checksum.h"
#include "formats/archive/archive.h"
#include "formats/archive/zip.h"
#include "formats/json.h"
#include "formats/model_format.h"
#include "mutators.h"
#include "runtime/model_file.h"

namespace edgewise::fuzz {
namespace {

namespace pb = google::protobuf;

template <class List>
auto& one_of(List& list, Random& random) {
  return list[random() % list.size()];
}

int64_t changed(int64_t number, Random& random) {
  static constexpr std::array<int64_t, 12> edges{
      0, 1, -1, 2, 3, 255, 65536, INT32_MAX, INT32_MIN, int64_t{1} << 32, INT64_MAX, INT64_MIN};
  if (random() % 3 == 0) return one_of(edges, random);
  return random() % 2 == 0 ? number % 1000000 + static_cast<int64_t>(random() % 7) - 3
                           : static_cast<int64_t>(random() % 40) - 4;
}

double changed(double number, Random& random) {
  const std::array<double, 10> edges{0,   -number, number * 2, 0.5,      1e-38,
                                     1e9, 3e38,    -3e38,      HUGE_VAL, NAN};
  return one_of(edges, random);
}

/// A value of a document, and the key that it stands under.
using Place = std::pair<std::string_view, const Document*>;

void collect(const Place& place, std::vector<Place>& places) {
  places.push_back(place);
  if (const auto* list = std::get_if<Document::List>(&place.second->content())) {
    for (const Document& item : *list) collect({place.first, &item}, places);
  } else if (const auto* map = std::get_if<Document::Map>(&place.second->content())) {
    for (const auto& [key, value] : *map) collect({key, &value}, places);
  }
}

void change(Document& document, Random& random) {
  std::vector<Place> places;
  collect({"", &document}, places);
  const auto [key, chosen] = one_of(places, random);
  std::erase_if(places, [key = key](const Place& place) { return place.first != key; });
  Document::Content content = chosen->content();
  auto* list = std::get_if<Document::List>(&content);
  if (random() % 4 == 0 || chosen->is<std::string>() || chosen->is<std::nullptr_t>()) {
    content = one_of(places, random).second->content();
  } else if (chosen->is<int64_t>()) {
    content = changed(chosen->as<int64_t>(), random);
  } else if (chosen->is<double>()) {
    content = changed(chosen->as<double>(), random);
  } else if (chosen->is<bool>()) {
    content = !chosen->as<bool>();
  } else if (list != nullptr && !list->empty()) {
    random() % 2 == 0 ? list->pop_back() : list->push_back(one_of(*list, random));
  } else {
    content = nullptr;
  }
  *const_cast<Document*>(chosen) = Document(std::move(content));
}

std::string changed_compiled_model(std::string_view bytes, Random& random) {
  constexpr size_t header = 32;
  constexpr size_t length_at = 16;
  require(bytes.size() > header, "it is cut off");
  uint32_t length = 0;
  std::memcpy(&length, &bytes[length_at], sizeof length);
  Document contents = from_cbor(bytes.substr(header, length));
  const size_t constants = std::min<size_t>(round_up(header + length, 64), bytes.size());
  change(contents, random);
  std::string file = std::string(bytes.substr(0, header)) + to_cbor(contents);
  length = static_cast<uint32_t>(file.size() - header);
  std::memcpy(&file[length_at], &length, sizeof length);
  file.resize(round_up(std::ssize(file), 64));
  return file.append(bytes.substr(constants));
}

std::string changed_archive(std::string_view bytes, Random& random) {
  std::map<std::string, std::string> contents;
  for (const auto& [name, member] : open_zip(FileBytes::in_memory(std::string(bytes)))) {
    contents[name] = member.read();
  }
  std::vector<std::string*> documents;
  for (auto& [name, text] : contents) {
    if (name.ends_with(".json")) documents.push_back(&text);
  }
  require(!documents.empty(), "it has no documents");
  std::string& text = *one_of(documents, random);
  Document document = from_json(text);
  change(document, random);
  text = to_json(document);
  std::vector<ZipMember> members;
  for (const auto& [name, own] : contents) {
    members.insert(name == "edgewise.json" ? members.begin() : members.end(), {name, {own}});
  }
  std::string file;
  write_zip(members, [&](std::string_view piece) { file += piece; });
  return file;
}

struct Field {
  pb::Message* message;
  const pb::FieldDescriptor* kind;
  int index;  ///< -1 unless it is repeated.
};

void collect(pb::Message& message, std::vector<Field>& fields) {
  constexpr int most_items = 24;
  const pb::Reflection& access = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> kinds;
  access.ListFields(message, &kinds);
  for (const pb::FieldDescriptor* kind : kinds) {
    const bool nests = kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_MESSAGE;
    const int count = kind->is_repeated() ? access.FieldSize(message, kind) : 0;
    for (int index = count == 0 ? -1 : 0; index < (nests ? count : std::min(count, most_items));
         ++index) {
      fields.push_back({&message, kind, index});
      if (!nests) continue;
      collect(index < 0 ? *access.MutableMessage(&message, kind)
                        : *access.MutableRepeatedMessage(&message, kind, index),
              fields);
    }
  }
}

std::string text_of(const Field& field) {
  const auto& [message, kind, index] = field;
  return index < 0 ? message->GetReflection()->GetString(*message, kind)
                   : message->GetReflection()->GetRepeatedString(*message, kind, index);
}

/// Another field's text, or for a small tensor's bytes one of its numbers changed.
std::string changed_text(const Field& field, std::vector<Field> fields, Random& random) {
  std::string text = text_of(field);
  if (field.kind->name() == "raw_data" && text.size() >= sizeof(int64_t)) {
    const int64_t number = changed(int64_t{1}, random);
    std::memcpy(&text[random() % (text.size() / sizeof number) * sizeof number], &number,
                sizeof number);
    return text;
  }
  std::erase_if(fields, [&](const Field& other) { return other.kind != field.kind; });
  return random() % 8 == 0 ? "" : text_of(one_of(fields, random));
}

void change(const Field& field, const std::vector<Field>& fields, Random& random) {
  const auto& [message, kind, index] = field;
  const pb::Reflection& access = *message->GetReflection();
  const auto set = [&]<class T>(auto single, auto repeated, auto add, const T& value) {
    if (field.index < 0) return (access.*single)(field.message, field.kind, value);
    random() % 8 == 0 ? (access.*add)(field.message, field.kind, value)
                      : (access.*repeated)(field.message, field.kind, field.index, value);
  };
  using R = pb::Reflection;
  const int64_t number = changed(int64_t{2}, random);
  if (random() % 8 == 0 || kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_MESSAGE) {
    if (index < 0) return access.ClearField(message, kind);
    access.SwapElements(message, kind, index, access.FieldSize(*message, kind) - 1);
    access.RemoveLast(message, kind);
  } else if (kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_INT64) {
    set(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, number);
  } else if (kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_INT32) {
    set(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, static_cast<int32_t>(number));
  } else if (kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_FLOAT) {
    set(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat, static_cast<float>(changed(1.0, random)));
  } else if (kind->cpp_type() == pb::FieldDescriptor::CPPTYPE_STRING) {
    set(&R::SetString, &R::SetRepeatedString, &R::AddString, changed_text(field, fields, random));
  }
}

std::string changed_onnx(std::string_view bytes, Random& random) {
  const pb::LogSilencer quiet;
  onnx::ModelProto model;
  std::vector<Field> fields;
  if (model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) collect(model, fields);
  require(!fields.empty() && model.has_graph(), "it is no model");
  change(one_of(fields, random), fields, random);
  return model.SerializeAsString();
}

/// Its numbers are aligned, and no checksum or length depends on them.
std::string changed_tflite(std::string bytes, Random& random) {
  const auto number = static_cast<int32_t>(changed(int64_t{2}, random));
  std::memcpy(&bytes[random() % (bytes.size() / sizeof number) * sizeof number], &number,
              sizeof number);
  return bytes;
}

/// One of the numbers in a file that has text. It keeps its length, which a tar file's header has.
std::string changed_number(std::string bytes, Random& random) {
  std::vector<size_t> places;
  for (size_t at = 1; at < bytes.size(); ++at) {
    if (bytes[at - 1] == ' ' && bytes[at] >= '0' && bytes[at] <= '9') places.push_back(at);
  }
  require(!places.empty(), "it has no numbers");
  const size_t at = one_of(places, random);
  bytes[at] = static_cast<char>('0' + random() % 10);
  if (random() % 3 == 0) bytes[at - 1] = "-19"[random() % 3];
  return bytes;
}

}  // namespace

std::optional<std::string> with_a_value_changed(std::string_view bytes, Random& random) try {
  if (bytes.size() < 16) return std::nullopt;
  if (looks_like_compiled_model(bytes)) return changed_compiled_model(bytes, random);
  if (looks_like_archive(bytes)) return changed_archive(bytes, random);
  if (format_named("tflite")->is_it(bytes)) return changed_tflite(std::string(bytes), random);
  if (format_named("har")->is_it(bytes) || bytes.find("top:") != std::string_view::npos) {
    return changed_number(std::string(bytes), random);
  }
  if (!bytes.starts_with('{')) return changed_onnx(bytes, random);
  Document document = from_json(bytes);
  change(document, random);
  return to_json(document);
} catch (const std::exception&) {
  return std::nullopt;
}

void mend_checksum(std::string& bytes) {
  constexpr size_t checksum_at = 8;
  constexpr size_t checked_from = 12;
  if (bytes.size() < checked_from || !looks_like_compiled_model(bytes)) return;
  const uint32_t checksum = crc32(std::string_view(bytes).substr(checked_from));
  std::memcpy(&bytes[checksum_at], &checksum, sizeof checksum);
}

}  // namespace edgewise::fuzz
