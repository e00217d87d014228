#include "data/sample_list.h"

#include <algorithm>

#include "data/folder.h"
#include "data/yolo_dataset.h"
#include "formats/text_file.h"

namespace edgewise {
namespace {

/// Divided at blanks, commas and semicolons, but not within quotes.
std::vector<std::string_view> words_in(std::string_view line) {
  constexpr std::string_view separators = " \t,;";
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
    const bool is_quoted = line[at] == '"' || line[at] == '\'';
    const size_t first = at + (is_quoted ? 1 : 0);
    const size_t end = line.find_first_of(is_quoted ? line.substr(at, 1) : separators, first);
    words.push_back(line.substr(first, end - first));
    at = end == std::string_view::npos ? end : end + 1;
  }
  return words;
}

std::optional<Path> file_meant(std::string_view word, const Path& list) {
  std::string forward(word);
  std::replace(forward.begin(), forward.end(), '\\', '/');
  for (const Path& path : {list.parent_path() / word, list.parent_path() / forward, Path(word)}) {
    if (is_file(path)) return path;
  }
  // Darknet's and CVAT's lists start in `data/`, and others on the machine that wrote them.
  const std::optional<Path> moved = moved_into(list.parent_path(), forward, 2);
  return moved && is_file(*moved) ? moved : std::nullopt;
}

/// A lone path may hold blanks, and a class's number may follow it.
std::vector<std::string_view> paths_in(std::string_view line, size_t inputs, const Path& list) {
  std::vector<std::string_view> words = words_in(line);
  if (words.size() > inputs && parse_float(words.back()) && !file_meant(line, list)) {
    line =
        line.substr(0, line.find_last_not_of(" \t,;", words.back().data() - line.data() - 1) + 1);
    words.pop_back();
  }
  const bool is_bare = !line.starts_with('"') && !line.starts_with('\'');
  if (inputs == 1 && is_bare && (words.size() != 1 || file_meant(line, list))) return {line};
  return words;
}

std::vector<std::vector<Path>> read_listed_paths(const Path& path, size_t inputs) {
  const std::string text = read_text(path);
  std::vector<std::vector<Path>> columns(inputs);
  size_t number = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string place = cat("`", path, "`, line ", ++number);
    const std::string_view line = trim(whole);
    if (words_in(line).empty() || (line.starts_with('#') && !file_meant(line, path))) continue;
    const std::vector<std::string_view> words = paths_in(line, inputs, path);
    if (words.size() != inputs) {
      throw Error(
          "input-mismatch"_code,
          cat(place, ": found ", counted(words.size(), "path"), " for ", counted(inputs, "input")),
          "list a path for each input in the model's order, in quotes if it has spaces");
    }
    for (size_t i = 0; i < inputs; ++i) {
      const std::optional<Path> file = file_meant(words[i], path);
      if (!file) {
        throw Error("file-missing"_code, cat(place, ": `", words[i], "` is not a file"),
                    "give one sample on each line, with paths from the list's own folder");
      }
      columns[i].push_back(*file);
    }
  }
  return columns;
}

}  // namespace

std::vector<std::vector<Path>> read_sample_list(const Path& path, size_t inputs) {
  if (!is_yaml_file(path)) return read_listed_paths(path, inputs);
  if (inputs != 1) {
    throw Error("input-mismatch"_code,
                cat("`", path, "` gives images for one input, and the model has ", inputs),
                "write NAME=PATH for each input");
  }
  std::vector<Path> images;
  for (const Path& source : YoloDataset(path).sources({Split::train, Split::val})) {
    std::vector found{source};
    Reporter unheard;  // Of the labels among the images.
    if (is_directory(source)) {
      found = sample_files(source, unheard);
    } else if (is_list_file(source)) {
      found = read_listed_paths(source, 1).front();
    }
    append(images, found);
  }
  return {images};
}

}  // namespace edgewise
