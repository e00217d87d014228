#include "base/document_patch.h"

#include "base/cbor.h"
#include "base/reflect.h"

namespace edgewise {
namespace {

std::vector<const Document*> parts_of(const Document& whole) {
  if (whole.is<Document::List>()) {
    return mapped(whole.as<Document::List>(), [](const Document& item) { return &item; });
  }
  if (!whole.is<Document::Map>()) return {};
  return mapped(whole.as<Document::Map>(), [](const auto& entry) { return &entry.second; });
}

std::vector<std::string_view> keys_of(const Document& whole) {
  if (!whole.is<Document::Map>()) return {};
  return mapped(whole.as<Document::Map>(),
                [](const auto& entry) { return std::string_view(entry.first); });
}

}  // namespace

Document patch_between(const Document& base, const Document& other) {
  const std::vector<const Document*> before = parts_of(base);
  const std::vector<const Document*> after = parts_of(other);
  Document patch;
  if (before.empty() || before.size() != after.size() || keys_of(base) != keys_of(other)) {
    return to_cbor(base) == to_cbor(other) ? patch : patch.add("is", other);
  }
  Document::List changes;
  for (size_t index = 0; index < before.size(); ++index) {
    const Document own = patch_between(*before[index], *after[index]);
    if (!own.is<std::nullptr_t>()) changes.emplace_back(Document::List{to_document(index), own});
  }
  return changes.empty() ? patch : patch.add("at", Document(changes));
}

Document patched(const Document& base, const Document& patch) {
  if (patch.is<std::nullptr_t>()) return base;
  if (const Document* whole = patch.find("is")) return *whole;
  Document::List parts = mapped(parts_of(base), [](const Document* part) { return *part; });
  for (const Document& change : patch.at("at").as<Document::List>()) {
    const auto& pair = change.as<Document::List>();
    require(pair.size() == 2 && from_document<size_t>(pair[0]) < parts.size(),
            "a patch does not fit");
    Document& part = parts[from_document<size_t>(pair[0])];
    part = patched(part, pair[1]);
  }
  if (!base.is<Document::Map>()) return Document(std::move(parts));
  Document map;
  size_t index = 0;
  for (const std::string_view key : keys_of(base)) map.add(key, std::move(parts[index++]));
  return map;
}

}  // namespace edgewise
