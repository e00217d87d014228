#include "formats/tflite/flatbuffer.h"

#include <flatbuffers/flatbuffers.h>
#include <flatbuffers/flexbuffers.h>

#include <algorithm>

namespace edgewise::tflite_format {
namespace {

constexpr size_t offset_size = sizeof(flatbuffers::uoffset_t);

const uint8_t* start_of(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

// A larger file keeps its weights after the FlatBuffer.
flatbuffers::Verifier verifier_of(std::string_view file) {
  return {start_of(file), std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)};
}

void check(bool verified) { require_intact(verified, "it is cut off or corrupt"); }

}  // namespace

Table::Table(std::string_view file, size_t position) : file_(file), position_(position) {
  check(verifier_of(file).VerifyTableStart(start_of(file) + position));
}

Table Table::root(std::string_view file) {
  const size_t position = verifier_of(file).VerifyOffset(0);
  check(position != 0);
  return {file, position};
}

std::string_view Table::field(int id, size_t size) const {
  if (!is_present()) return {};
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(start_of(file_) + position_);
  const size_t offset = table->GetOptionalFieldOffset(
      flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(id)));
  if (offset == 0) return {};
  check(verifier_of(file_).Verify(position_ + offset, size));
  return file_.substr(position_ + offset, size);
}

size_t Table::follow(const char* offset) const {
  const size_t from = offset - file_.data();
  const size_t distance = verifier_of(file_).VerifyOffset(from);
  check(distance != 0);
  return from + distance;
}

std::string_view Table::elements(int id, size_t element_size) const {
  const std::string_view offset = field(id, offset_size);
  if (offset.empty()) return {};
  const size_t start = follow(offset.data());
  size_t end = 0;
  check(verifier_of(file_).VerifyVectorOrString(start_of(file_) + start, element_size, &end));
  return file_.substr(start + offset_size, end - start - offset_size);
}

Table Table::table(int id) const {
  const std::string_view offset = field(id, offset_size);
  return offset.empty() ? Table() : Table(file_, follow(offset.data()));
}

std::vector<Table> Table::tables(int id) const {
  const std::string_view offsets = elements(id, offset_size);
  std::vector<Table> all;
  for (size_t at = 0; at < offsets.size(); at += offset_size) {
    all.push_back({file_, follow(&offsets[at])});
  }
  return all;
}

std::map<std::string, double, std::less<>> flexbuffer_numbers(std::string_view bytes) {
  const std::vector<uint8_t> aligned(bytes.begin(), bytes.end());
  std::vector<uint8_t> visited;  // Without it, the verifier can go round in circles.
  require_intact(flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &visited) &&
                     flexbuffers::GetRoot(aligned).IsMap(),
                 "a custom operator's options are corrupt");
  const flexbuffers::Map map = flexbuffers::GetRoot(aligned).AsMap();
  std::map<std::string, double, std::less<>> numbers;
  for (size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    // The verifier does not see to it that a key ends inside the buffer.
    const auto* key = reinterpret_cast<const uint8_t*>(map.Keys()[i].AsKey());
    const uint8_t* end = aligned.data() + aligned.size();
    require_intact(key >= aligned.data() && key < end, "a custom operator's options are corrupt");
    if (value.IsNumeric() || value.IsBool()) {
      numbers[std::string(key, std::find(key, end, 0))] = value.AsDouble();
    }
  }
  return numbers;
}

}  // namespace edgewise::tflite_format
