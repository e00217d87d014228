#include "flow/privacy.h"

#include "data/file_types.h"

namespace edgewise {
namespace {

bool has_plain_extension(const Path& path) {
  const std::string extension = path.extension();
  return extension.size() > 2 && std::isalpha(static_cast<unsigned char>(extension[1])) != 0;
}

/// Nodes' names start with a slash too. `before` is the rest of its line, such as a config's key.
bool is_absolute_path(std::string_view word, std::string_view before) {
  if (word.starts_with("~/") || word.substr(std::min<size_t>(word.size(), 1)).starts_with(":\\")) {
    return true;
  }
  if (word.size() < 2 || word[0] != '/') return false;
  std::error_code ignored;
  return has_plain_extension(word) || before.find("_dir") != std::string_view::npos ||
         before.find("_path") != std::string_view::npos ||
         is_directory(Path(word.substr(0, word.find('/', 1))), ignored);
}

/// Any file that is not plainly the model's or ours may be a sample or its label.
bool may_be_a_sample(const Path& path) {
  constexpr std::array others{".alls", ".ewa", ".ewm",    ".html", ".json", ".onnx",
                              ".py",   ".so",  ".tflite", ".yaml", ".yml"};
  std::error_code ignored;
  return names_a_sample(path) || (path.has_parent_path() && is_regular_file(path, ignored) &&
                                  std::ranges::count(others, path.extension()) == 0);
}

}  // namespace

Path public_path(const Path& path) {
  if (!path.is_absolute()) return path;
  const Path plain = path.lexically_normal();
  return plain.has_filename() ? plain.filename() : plain.parent_path().filename();
}

bool names_a_sample(const Path& path) {
  return is_picture_file(path) || is_unsupported_picture_file(path) || is_array_file(path) ||
         is_raw_file(path);
}

Redactor::Redactor(std::span<const std::string> words, SampleNames samples) : samples_(samples) {
  for (const std::string& word : words) {
    for (const std::string& path : {word, word.substr(word.find('=') + 1)}) {
      if (std::error_code ignored; path.size() > 1 && exists(Path(path), ignored)) {
        known_.push_back(path);
      }
    }
  }
  std::ranges::sort(known_, std::greater(), &std::string::size);
}

std::string Redactor::replacement(std::string_view word, std::string_view before) const {
  // A sample in a stack is named as `file[3]`.
  const Path file = word.substr(0, word.ends_with(']') ? word.rfind('[') : word.size());
  const bool is_known = std::ranges::count(known_, word) > 0;
  if (samples_ == SampleNames::hidden &&
      (is_known ? names_a_sample(file) : may_be_a_sample(file))) {
    return "SAMPLE";
  }
  if (!is_absolute_path(word, before)) return std::string(word);
  while (word.size() > 1 && (word.ends_with('/') || word.ends_with('\\'))) word.remove_suffix(1);
  return std::string(word.substr(word.find_last_of("/\\") + 1));
}

std::string Redactor::operator()(std::string_view text) const {
  constexpr std::string_view separators = " \t\r\n`'\"=,;()";
  std::string result;
  for (size_t at = 0; at < text.size();) {
    if (separators.find(text[at]) != std::string_view::npos) {
      result += text[at++];
      continue;
    }
    const std::string_view rest = text.substr(at, text.find('\n', at) - at);
    const std::string_view before = text.substr(0, at).substr(text.rfind('\n', at) + 1);
    const auto known =
        std::ranges::find_if(known_, [&](const auto& path) { return rest.starts_with(path); });
    std::string_view word =
        rest.substr(0, rest.find_first_of(separators, known != known_.end() ? known->size() : 0));
    if (word.ends_with(':') && word.size() > 1) word.remove_suffix(1);
    // In quotes, a path may have blanks.
    if (at > 0 && std::string_view("`'\"").find(text[at - 1]) != std::string_view::npos) {
      const std::string_view quoted =
          rest.substr(0, std::min(rest.find(text[at - 1]), rest.find(';')));
      if (quoted.size() > word.size() && replacement(quoted, before) != quoted) word = quoted;
    }
    result += replacement(word, before);
    at += word.size();
  }
  return result;
}

void Redactor::apply(Diagnostic& diagnostic) const {
  diagnostic.message = (*this)(diagnostic.message);
  diagnostic.help = (*this)(diagnostic.help);
}

}  // namespace edgewise
