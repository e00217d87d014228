#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>
#include "base/lists.h"

namespace edgewise {

/// An enum whose namespace declares `names(Enum)`, the spellings used in files and messages.
template <class T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) {
  names(value);
};

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value)[static_cast<size_t>(value)];
}

template <NamedEnum Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  const auto all = names(Enum{});
  for (size_t i = 0; i < all.size(); ++i) {
    if (name == all[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// Six significant digits at most, whatever the locale.
std::string number_text(double value);
std::string fixed_text(double value, int decimals);

template <class T>
std::string join(const T& items, std::string_view separator = ", ");

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_convertible_v<T, std::string_view>) {
    return std::string(value);
  } else if constexpr (NamedEnum<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return number_text(value);
  } else if constexpr (requires { value.string(); }) {
    return value.string();
  } else {
    return std::string("[").append(join(value, ",")).append("]");
  }
}

template <class T>
std::string join(const T& items, std::string_view separator) {
  std::string text;
  std::string_view pending;
  for (const auto& item : items) {
    text.append(pending).append(text_of(item));
    pending = separator;
  }
  return text;
}

/// One argument of `cat`. Its type is erased, or each message would be a function of its own.
struct TextPart {
  const void* value;
  std::string (*text)(const void*);

  TextPart(const char* characters)
      : value(characters),
        text([](const void* own) -> std::string { return static_cast<const char*>(own); }) {}
  template <class T>
  requires(!std::is_convertible_v<T, const char*>) TextPart(const T& part)
      : value(&part), text([](const void* own) { return text_of(*static_cast<const T*>(own)); }) {}
};

std::string concatenated(std::initializer_list<TextPart> parts);

/// Joins strings, numbers, paths, named enums and lists of them.
template <class... Parts>
std::string cat(const Parts&... parts) {
  return concatenated({TextPart(parts)...});
}

/// "1 image", "3 images".
std::string counted(size_t count, std::string_view noun);

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string lowercase(std::string_view text);

/// The whole of `text` as a finite number, ignoring blanks around it.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<float> parse_float(std::string_view text);

/// Replaces control characters, so that a name from a file cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace edgewise
