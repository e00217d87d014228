#include "report/privacy.h"

#include "data/file_types.h"
#include "formats/file_kind.h"

namespace edgewise {
namespace {

constexpr std::string_view word_ends = " \t\r`'\"=,;()";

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

/// Any file that is not plainly the model's or ours may be a sample or its label. So may whatever
/// a message quotes from a line of a list.
bool may_be_a_sample(const Path& path, std::string_view before) {
  constexpr std::array labels{".csv", ".json", ".txt", ".xml"};
  constexpr std::array others{".alls", ".html", ".py", ".so", ".yaml", ".yml"};
  if (names_a_sample(path)) return true;
  const std::string extension = lowercase(path.extension().string());
  if (!before.ends_with('`') || is_named_as_model(path) || contains(others, extension)) {
    return false;
  }
  const auto has = [&](std::string_view text) {
    return before.find(text) != std::string_view::npos;
  };
  return contains(labels, extension) || is_file(path) ||
         (has("`, line ") && (has(".txt`") || has(".lst`") || has(".list`") || has(".csv`")));
}

bool takes_nodes(std::string_view flag) {
  return flag.ends_with("-node-names") || flag.starts_with("--run-on-") || flag == "--precision";
}

}  // namespace

Path public_path(const Path& path) {
  if (!path.is_absolute()) return path;
  const Path plain = path.lexically_normal();
  return plain.has_filename() ? plain.filename() : plain.parent_path().filename();
}

bool names_a_sample(const Path& path) {
  return is_image_file(path) || is_unsupported_image_file(path) || is_array_file(path) ||
         is_raw_file(path);
}

Redactor::Redactor(std::span<const std::string> words, SampleNames samples) : samples_(samples) {
  std::string flag;
  for (const std::string& word : words) {
    if (word.starts_with('-')) flag = word.substr(0, word.find('='));
    for (const std::string& path : {word, word.substr(word.find('=') + 1)}) {
      if (path.size() > 1 && !path.starts_with('-') &&
          (is_there(path) || names_a_sample(path) || (path[0] == '/' && !takes_nodes(flag)))) {
        known_.push_back(path);
      }
    }
  }
  std::ranges::sort(known_, std::greater(), &std::string::size);
}

std::string Redactor::replacement(std::string_view word, std::string_view before) const {
  // A sample in a stack is named as `file[3]`.
  const Path file = word.substr(0, word.ends_with(']') ? word.rfind('[') : word.size());
  const bool is_known = contains(known_, word);
  if (samples_ == SampleNames::hidden &&
      (is_known ? names_a_sample(file) : may_be_a_sample(file, before))) {
    return "SAMPLE";
  }
  const auto leads_it = [&](const std::string& path) {
    return path[0] == '/' && word.starts_with(path);
  };
  if (!is_absolute_path(word, before) && std::ranges::none_of(known_, leads_it)) {
    return std::string(word);
  }
  while (word.size() > 1 && (word.ends_with('/') || word.ends_with('\\'))) word.remove_suffix(1);
  return std::string(word.substr(word.find_last_of("/\\") + 1));
}

/// A path may have blanks if it is known, in quotes, or a config's value.
std::string_view Redactor::word_at(std::string_view before, std::string_view rest) const {
  const auto known =
      std::ranges::find_if(known_, [&](const auto& path) { return rest.starts_with(path); });
  std::string_view word =
      rest.substr(0, rest.find_first_of(word_ends, known != known_.end() ? known->size() : 0));
  if (word.ends_with(':') && word.size() > 1) word.remove_suffix(1);
  std::string_view longer;
  if (before.ends_with('`') || before.ends_with('\'') || before.ends_with('"')) {
    longer = rest.substr(0, std::min(rest.find(before.back()), rest.find(';')));
  } else if (rest.starts_with('/') && (trim(before).ends_with(':') || before.ends_with(';'))) {
    longer = trim(rest.substr(0, rest.find_first_of(";#")));
  }
  return longer.size() > word.size() && replacement(longer, before) != longer ? longer : word;
}

std::string Redactor::redacted_line(std::string_view line) const {
  constexpr size_t longest_path = 4096;
  constexpr size_t context = 256;
  std::string result;
  bool is_in_quotes = false;
  for (size_t at = 0; at < line.size();) {
    if (word_ends.find(line[at]) != std::string_view::npos) {
      is_in_quotes ^= line[at] == '`';
      result += line[at++];
      continue;
    }
    std::string_view before = line.substr(at - std::min(at, context), std::min(at, context));
    if (!is_in_quotes && before.ends_with('`')) before = {};
    const std::string_view word = word_at(before, line.substr(at, longest_path));
    result += replacement(word, before);
    at += word.size();
  }
  return result;
}

std::string Redactor::operator()(std::string_view text) const {
  return join(mapped(split(text, '\n'), [&](std::string_view line) { return redacted_line(line); }),
              "\n");
}

void Redactor::apply(Diagnostic& diagnostic) const {
  diagnostic.message = (*this)(diagnostic.message);
  diagnostic.help = (*this)(diagnostic.help);
}

}  // namespace edgewise
