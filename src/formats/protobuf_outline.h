#pragma once

#include <cstdint>
#include <map>

#include <string_view>
#include <vector>

namespace edgewise {

/// Which fields a protobuf message has. With no schema and no signature to go by, that is what
/// tells one framework's model from another's.
class ProtobufOutline {
 public:
  /// Reads as far as the bytes make sense.
  explicit ProtobufOutline(std::string_view bytes);

  /// Whether the fields end exactly where the bytes do.
  bool is_whole() const { return whole_; }
  bool has_number(uint64_t field) const { return numbers_.contains(field); }
  bool has_bytes(uint64_t field) const { return payloads_.contains(field); }
  /// The field's first string or message, or as much of it as is there. Empty if it has none.
  std::string_view bytes(uint64_t field) const;
  ProtobufOutline message(uint64_t field) const { return ProtobufOutline(bytes(field)); }
  std::vector<ProtobufOutline> messages(uint64_t field) const;
  /// 0 if it has none.
  uint64_t number(uint64_t field) const { return has_number(field) ? numbers_.at(field) : 0; }

 private:
  bool read_field(std::string_view& rest);

  std::map<uint64_t, uint64_t> numbers_;
  std::multimap<uint64_t, std::string_view> payloads_;
  bool whole_ = true;
};

}  // namespace edgewise
