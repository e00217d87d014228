#include "base/document.h"

#include <array>
#include <charconv>
#include <cmath>

namespace edgewise {

// Out of line because the recursive variant makes them costly to compile in every user.
Document::Document() = default;
Document::Document(Content content) : content_(std::move(content)) {}
Document::Document(const Document& other) = default;
Document::Document(Document&& other) noexcept = default;
Document& Document::operator=(const Document& other) = default;
Document& Document::operator=(Document&& other) noexcept = default;
Document::~Document() = default;

Document Document::from_float(float value) {
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), value).ptr;
  double shortest = 0;
  std::from_chars(buffer.data(), end, shortest);
  return Document(static_cast<float>(shortest) == value ? shortest : double{value});
}

double Document::number() const {
  if (is<int64_t>()) return static_cast<double>(as<int64_t>());
  if (is<std::string>()) {  // JSON has no other way to hold these three.
    if (as<std::string>() == "inf") return HUGE_VAL;
    if (as<std::string>() == "-inf") return -HUGE_VAL;
    if (as<std::string>() == "nan") return std::nan("");
  }
  return as<double>();
}

const Document* Document::find(std::string_view key) const {
  for (const auto& [name, value] : as<Map>()) {
    if (name == key) return &value;
  }
  return nullptr;
}

const Document& Document::at(std::string_view key) const {
  const Document* value = find(key);
  if (value == nullptr) reject("the field `", key, "` is missing");
  return *value;
}

Document& Document::add(std::string_view key, Document value) {
  if (is<std::nullptr_t>()) content_ = Map{};
  std::get<Map>(content_).emplace_back(key, std::move(value));
  return *this;
}

}  // namespace edgewise
