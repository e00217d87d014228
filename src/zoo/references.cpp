#include "zoo/zoo.h"

#include <algorithm>

#include "formats/extent.h"
#include "formats/yaml.h"
#include "formats/yaml_scalar.h"

namespace edgewise {
namespace {

/// A value of the config, with the keys that lead to it.
struct Place {
  const Document* value;
  std::vector<std::string> path;

  Place child(const Document& item, std::string key) const {
    Place inner{&item, path};
    inner.path.push_back(std::move(key));
    return inner;
  }
};

const Document* item_of(const Document& parent, std::string_view key) {
  if (parent.is<Document::Map>()) return parent.find(key);
  if (!parent.is<Document::List>()) return nullptr;
  const int64_t index = parse_integer(key).value_or(-1);
  const auto& items = parent.as<Document::List>();
  return index >= 0 && index < std::ssize(items) ? &items[index] : nullptr;
}

bool is_one_reference(const Document& value) {
  if (!value.is<std::string>()) return false;
  const auto& text = value.as<std::string>();
  return text.starts_with("${") && text.find('}') == text.size() - 1;
}

/// As Python prints it.
std::string spelling(const Document& value) {
  if (value.is<std::string>()) return value.as<std::string>();
  if (value.is<bool>()) return value.as<bool>() ? "True" : "False";
  return value.is<std::nullptr_t>() ? "None" : scalar_yaml(value);
}

class Resolver {
 public:
  explicit Resolver(const Document& root) : root_(root) {}

  Document resolve(const Place& start, int depth) {
    const Place place = follow(start);
    const Document& value = *place.value;
    enter(place);
    check_yaml_extent(depth, size_, "references");
    Document result;
    if (value.is<Document::Map>()) {
      result = Document(Document::Map{});
      for (const auto& [key, item] : value.as<Document::Map>()) {
        spend(Extent::size_of_text(key.size()));
        result.add(key, resolve(place.child(item, key), depth + 1));
      }
    } else if (value.is<Document::List>()) {
      Document::List items;
      for (const Document& item : value.as<Document::List>()) {
        items.push_back(resolve(place.child(item, cat(items.size())), depth + 1));
      }
      result = Document(std::move(items));
    } else {
      result = value.is<std::string>() ? Document(interpolate(place)) : value;
    }
    active_.pop_back();
    return result;
  }

 private:
  void spend(size_t size) {
    size_ += size;
    check_yaml_extent(0, size_, "references");
  }

  void enter(const Place& place) {
    constexpr size_t longest_chain = 100;
    spend(1);
    if (contains(active_, place.value)) {
      reject("the references at `", join(place.path, "."), "` lead in a circle");
    }
    require(active_.size() < longest_chain, "a chain of references is too long");
    active_.push_back(place.value);
  }

  /// Where `place` leads if it is nothing but a reference.
  Place follow(const Place& place) {
    if (!is_one_reference(*place.value)) return place;
    const std::string_view text = place.value->as<std::string>();
    enter(place);
    Place target = follow(look_up(place, text.substr(2, text.size() - 3)));
    active_.pop_back();
    return target;
  }

  /// Each leading dot of `reference` goes up one level from `from`; with none it starts at the
  /// root.
  Place look_up(const Place& from, std::string_view reference) {
    const std::string where = cat("`${", reference, "}` at `", join(from.path, "."), "`");
    require(reference.find_first_of(":$") == std::string_view::npos, where,
            " is not a plain path such as `${a.b}`");
    std::string path(trim(reference));
    const size_t dots = path.find_first_not_of('.');
    require(dots <= from.path.size(), where, " refers to nothing");
    std::erase(path, ']');
    std::replace(path.begin(), path.end(), '[', '.');
    std::vector<std::string_view> keys;
    if (dots > 0) keys.assign(from.path.begin(), from.path.end() - static_cast<ptrdiff_t>(dots));
    for (const std::string_view key : split(path, '.')) {
      if (!key.empty()) keys.push_back(key);
    }
    Place place{&root_, {}};
    for (const std::string_view key : keys) {
      place = follow(place);
      const Document* item = item_of(*place.value, key);
      require(item != nullptr, where, " refers to nothing");
      place = place.child(*item, std::string(key));
    }
    return place;
  }

  std::string interpolate(const Place& place) {
    std::string_view rest = place.value->as<std::string>();
    spend(Extent::size_of_text(rest.size()));
    std::string text;
    for (size_t start = rest.find("${"); start != std::string::npos; start = rest.find("${")) {
      // Backslashes before it escape each other, and an odd one the reference.
      const size_t plain = rest.substr(0, start).find_last_not_of('\\') + 1;
      text.append(rest.substr(0, plain)).append((start - plain) / 2, '\\');
      rest.remove_prefix(start + 2);
      if ((start - plain) % 2 == 1) {
        text += "${";
        continue;
      }
      const size_t end = rest.find('}');
      require(end != std::string::npos, "a `${` at `", join(place.path, "."), "` is never closed");
      const Document value = resolve(look_up(place, rest.substr(0, end)), 0);
      require(!value.is<Document::List>() && !value.is<Document::Map>(), "the text at `",
              join(place.path, "."), "` refers to a list or map");
      text += spelling(value);
      rest.remove_prefix(end + 1);
    }
    return text.append(rest);
  }

  const Document& root_;
  std::vector<const Document*> active_;
  size_t size_ = 0;
};

}  // namespace

Document resolve_references(const Document& config) {
  return Resolver(config).resolve({&config, {}}, 0);
}

}  // namespace edgewise
