#include "data/name_files/name_files.h"

#include "data/class_matching.h"
#include "data/file_types.h"
#include "formats/text_file.h"
#include "formats/yaml.h"

namespace edgewise {
namespace name_files {
namespace {

/// A list or map as JSON or Python spells it. `[blank]` on a line of its own is a name.
bool is_bracketed(std::string_view text) {
  const std::string_view first = trim(text.substr(0, text.find('\n')));
  const auto is_enclosed = [](std::string_view part) {
    return (part.starts_with('[') && part.ends_with(']')) ||
           (part.starts_with('{') && part.ends_with('}'));
  };
  return is_enclosed(text) && (first == text || !is_enclosed(first));
}

Names in_file(const Path& path, int32_t classes) {
  if (lowercase(path.extension().string()) == ".json") {
    return in_document(stream_json(path, [](std::string_view key, const Document& /*item*/) {
      return key == "images" || key == "annotations";
    }));
  }
  const std::string text = read_text(path);
  if (is_label_map(text)) return in_label_map(text);
  if (is_yaml_file(path) || is_bracketed(trim(text)) || text.starts_with("names:") ||
      text.find("\nnames:") != std::string::npos) {
    return in_document(from_yaml(text, nullptr, Scalars::text));
  }
  return in_lines(text, classes);
}

std::vector<std::string> in_class_order(Names names, int32_t classes) {
  std::stable_sort(names.begin(), names.end(),
                   [](const Name& a, const Name& b) { return a.number < b.number; });
  require(!names.empty(), "it has none");
  for (size_t i = 0; i < names.size(); ++i) {
    require(is_utf8(names[i].text), "name ", i + 1, " is not UTF-8 text");
    require(!names[i].text.empty(), "name ", i + 1, " is empty");
    require(i == 0 || names[i].number != names[i - 1].number, "two names have the number ",
            names[i].number);
  }
  const auto is_no_class = [](const Name& name) {
    return name.is_parent || is_background(name.text);
  };
  while (classes > 0 && std::ssize(names) > classes && is_no_class(names.front())) {
    names.erase(names.begin());
  }
  const int64_t count = std::ssize(names);
  if (count + 1 == classes && classes == imagenet_with_background && !is_no_class(names.front())) {
    names.insert(names.begin(), {0, "background"});
  }

  std::vector<std::string> texts;
  // A model may keep the gaps in COCO's ids, and count from 0 or from 1.
  const int64_t last = names.back().number;
  const int64_t first = last == classes ? 1 : 0;
  const bool keeps_gaps = std::ssize(names) < classes && last == first + classes - 1 &&
                          names.front().number >= first && last - names.front().number >= count;
  for (Name& name : names) {
    while (keeps_gaps && std::ssize(texts) < name.number - first) {
      texts.push_back(cat(texts.size()));
    }
    texts.push_back(std::move(name.text));
  }
  return texts;
}

}  // namespace
}  // namespace name_files

std::vector<std::string> read_class_names(const Path& path, int32_t classes) try {
  return name_files::in_class_order(name_files::in_file(path, classes), classes);
} catch (const Invalid& cause) {
  throw Error("class-names"_code, cat("cannot read class names from `", path, "`: ", cause.what()),
              "give a UTF-8 file with one name on each line, or a data.yaml, a label map or JSON");
}

}  // namespace edgewise
