#include "formats/tflite/appendix.h"

#include "formats/archive/zip.h"
#include "formats/json.h"
#include "formats/python_literal.h"

namespace edgewise::tflite_format {

std::map<std::string, std::string> appended_metadata(std::string_view model) try {
  constexpr size_t end_record = 22;
  if (model.size() < end_record || !model.substr(model.size() - end_record).starts_with("PK\5\6")) {
    return {};
  }
  for (const auto& [name, member] :
       open_zip(FileBytes::in_memory(std::string(model)), deflate_growth)) {
    if (member.part(0, 1).read() != "{") continue;
    // Earlier exports have Python's own spelling, under other names.
    const Document map =
        name.ends_with(".json") ? from_json(member.read()) : from_python_literal(member.read());
    std::map<std::string, std::string> metadata;
    for (const auto& [key, value] : map.as<Document::Map>()) {
      metadata[key] = value.is<std::string>() ? value.as<std::string>() : to_json(value);
    }
    return metadata;
  }
  return {};
} catch (const Invalid&) {
  return {};  // The model itself does not need it.
}

std::string appendix_for(const std::map<std::string, std::string>& metadata) {
  if (metadata.empty()) return {};
  Document map;
  for (const auto& [key, value] : metadata) map.add(key, Document(value));
  const std::string text = to_json(map);
  std::string zip;
  write_zip({{"metadata.json", {text}}}, [&](std::string_view bytes) { zip += bytes; });
  return zip;
}

}  // namespace edgewise::tflite_format
