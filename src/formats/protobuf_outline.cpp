#include "formats/protobuf_outline.h"

#include <optional>

namespace edgewise {
namespace {

enum WireType { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

std::optional<uint64_t> take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

bool skip(std::string_view& rest, uint64_t size) {
  if (size > rest.size()) return false;
  rest.remove_prefix(size);
  return true;
}

}  // namespace

ProtobufOutline::ProtobufOutline(std::string_view bytes) {
  while (whole_ && !bytes.empty()) whole_ = read_field(bytes);
}

bool ProtobufOutline::read_field(std::string_view& rest) {
  const uint64_t key = take_varint(rest).value_or(0);
  const uint64_t field = key >> 3;
  const uint64_t type = key & 7;
  if (field == 0) return false;
  if (type == fixed64 || type == fixed32) return skip(rest, type == fixed64 ? 8 : 4);
  const std::optional<uint64_t> number = take_varint(rest);
  if (!number) return false;
  if (type == varint) numbers_[field] = *number;
  if (type != delimited) return type == varint;
  payloads_.emplace(field, rest.substr(0, *number));
  return skip(rest, *number);
}

std::string_view ProtobufOutline::bytes(uint64_t field) const {
  return has_bytes(field) ? payloads_.lower_bound(field)->second : std::string_view();
}

std::vector<ProtobufOutline> ProtobufOutline::messages(uint64_t field) const {
  std::vector<ProtobufOutline> all;
  for (auto at = payloads_.lower_bound(field); at != payloads_.upper_bound(field); ++at) {
    all.emplace_back(at->second);
  }
  return all;
}

}  // namespace edgewise
