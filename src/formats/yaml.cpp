#include "formats/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "base/ceilings.h"
#include "formats/extent.h"
#include "formats/text_file.h"
#include "formats/yaml_scalar.h"

namespace edgewise {
namespace {

constexpr std::string_view standard_tag = "tag:yaml.org,2002:";

/// yaml-cpp tags a plain scalar `?` and a quoted one `!`.
Document typed_scalar(const std::string& tag, const std::string& text) {
  if (tag == "!" || tag == cat(standard_tag, "str")) return Document(text);
  Document value = read_plain_scalar(text);
  if (tag == "?") return value;
  if (tag == cat(standard_tag, "float") && (value.is<int64_t>() || value.is<double>())) {
    return Document(value.number());
  }
  require((tag == cat(standard_tag, "int") && value.is<int64_t>()) ||
              (tag == cat(standard_tag, "bool") && value.is<bool>()) ||
              (tag == cat(standard_tag, "null") && value.is<std::nullptr_t>()),
          "`", text, "` cannot be read with the tag `", tag, "`");
  return value;
}

/// A list or map whose end is still to come.
class Collection {
 public:
  Collection(bool is_map, YAML::anchor_t anchor) : is_map_(is_map), anchor_(anchor) {}

  YAML::anchor_t anchor() const { return anchor_; }
  bool wants_key() const { return is_map_ && !key_; }
  /// The key whose value is still to come.
  const std::optional<std::string>& key() const { return key_; }

  void add(Document value) {
    if (!is_map_) {
      items_.push_back(std::move(value));
    } else if (!key_) {
      require(!value.is<Document::List>() && !value.is<Document::Map>(), "a key is a list or map");
      key_ = value.is<std::string>() ? value.as<std::string>() : scalar_yaml(value);
      require(keys_.insert(*key_).second, "the key `", *key_, "` is given twice");
    } else {
      entries_.emplace_back(*std::exchange(key_, std::nullopt), std::move(value));
    }
  }

  /// Makes the next value the maps that this one takes its other keys from.
  void expect_merge() { merging_ = true; }
  bool merging() const { return merging_; }
  void merge(const Document& maps) {
    merging_ = false;
    for (const Document& map :
         maps.is<Document::List>() ? maps.as<Document::List>() : Document::List(1, maps)) {
      require(map.is<Document::Map>(), "`<<` takes a map or a list of maps");
      merged_.insert(merged_.end(), map.as<Document::Map>().begin(), map.as<Document::Map>().end());
    }
  }

  Document finish() {
    if (!is_map_) return Document(std::move(items_));
    for (auto& entry : merged_) {
      if (keys_.insert(entry.first).second) entries_.push_back(std::move(entry));
    }
    return Document(std::move(entries_));
  }

 private:
  bool is_map_;
  YAML::anchor_t anchor_;
  Document::List items_;
  Document::Map entries_;
  Document::Map merged_;
  std::set<std::string> keys_;
  std::optional<std::string> key_;
  bool merging_ = false;
};

/// Builds from the parser's events, which lets it stop before a tree grows too deep or too large.
class Reader : public YAML::EventHandler {
 public:
  Reader(KeyLines* lines, Scalars scalars) : lines_(lines), scalars_(scalars) {}

  Document take() { return std::move(root_); }
  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { ++documents_; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ > 1) return;  // A closing `---` does no harm.
    arrive(mark, {});
    deliver({}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    arrive(mark, found == anchors_.end() ? Extent{} : extent_of(found->second));
    require(found != anchors_.end(), "an alias stands inside its own anchor");
    deliver(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    arrive(mark, {1 + Extent::size_of_text(text.size())});
    require(is_utf8(text), "the text is not UTF-8");
    // Text pasted from a web page: YAML would take the key and its value for one string.
    require(tag != "?" || text.find(":\u00a0") == std::string::npos,
            "a no-break space follows a colon; type a plain space, or quote the text");
    const bool is_key = !open_.empty() && open_.back().wants_key() && !open_.back().merging();
    if (is_key && tag == "?" && text == "<<") return open_.back().expect_merge();
    deliver(is_key || scalars_ == Scalars::text ? Document(text) : typed_scalar(tag, text), anchor);
    if (is_key && lines_ != nullptr) note_line();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, false, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, true, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void arrive(const YAML::Mark& mark, Extent extent) {
    line_ = mark.line + 1;
    require(documents_ == 1, "a second document starts, or the indentation is wrong");
    size_ += extent.size;
    check_yaml_extent(std::ssize(open_) + extent.depth, size_, "aliases");
  }

  void note_line() {
    std::vector<std::string> keys;
    for (const Collection& collection : open_) {
      if (collection.key()) keys.push_back(*collection.key());
    }
    lines_->emplace(std::move(keys), line_);
  }

  void open(const YAML::Mark& mark, const std::string& tag, bool is_map, YAML::anchor_t anchor) {
    arrive(mark, {});
    require(tag.size() <= 1 || tag == cat(standard_tag, is_map ? "map" : "seq"), "the tag `", tag,
            "` is not supported");
    open_.emplace_back(is_map, anchor);
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    deliver(done.finish(), done.anchor());
  }

  void deliver(Document value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().merging()) {
      open_.back().merge(value);
    } else {
      open_.back().add(std::move(value));
    }
  }

  KeyLines* lines_;
  Scalars scalars_;
  Document root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Document> anchors_;
  size_t size_ = 0;
  int documents_ = 0;
  int line_ = 1;
};

/// yaml-cpp 0.7 lets an open quote swallow the rest of a file that ends in a line break. An end
/// marker there makes it complain.
std::string prepared(std::string_view text) {
  std::string result = plain_text(std::string(text));
  const size_t last = result.find_last_not_of(" \t");
  if (last != std::string::npos && result[last] == '\n') {
    result.replace(last + 1, result.size(), "...\n");
  }
  return result;
}

/// yaml-cpp's messages do not name two common slips, and may point past the end.
std::string syntax_fault(std::string_view text, const YAML::Exception& error) {
  if (text.ends_with("\n...\n")) text.remove_suffix(5);
  const std::vector<std::string_view> lines = split(text, '\n');
  const size_t index = std::min<size_t>(error.mark.line, lines.size() - 1);
  const std::string_view line = lines[index];
  std::string_view cause = error.msg;
  if (line.find('\t') < line.find_first_not_of(" \t")) cause = "it is indented with a tab";
  if (line.starts_with("```")) cause = "a Markdown fence is not YAML";
  return cat("line ", index + 1, ": ", cause);
}

bool has_items(const Document& value) {
  return (value.is<Document::List>() && !value.as<Document::List>().empty()) ||
         (value.is<Document::Map>() && !value.as<Document::Map>().empty());
}

/// The first line goes on where `text` ends, and the others start with `indent`.
void write(const Document& value, const std::string& indent, std::string& text) {
  std::string_view lead;
  if (!has_items(value)) {
    text += scalar_yaml(value) + "\n";
  } else if (value.is<Document::List>()) {
    for (const Document& item : value.as<Document::List>()) {
      text.append(std::exchange(lead, indent)).append("- ");
      write(item, indent + "  ", text);
    }
  } else {
    for (const auto& [key, item] : value.as<Document::Map>()) {
      const std::string inner = item.is<Document::Map>() ? indent + "  " : indent;
      text += cat(std::exchange(lead, indent), scalar_yaml(Document(key)), ":",
                  has_items(item) ? "\n" + inner : " ");
      write(item, inner, text);
    }
  }
}

}  // namespace

void check_yaml_extent(int64_t depth, size_t size, std::string_view shortcuts) {
  if (const int64_t most = ceiling_of(Ceiling::nesting); depth > most) {
    reject("it is nested more than ", most, " deep; ", how_to_raise(Ceiling::nesting));
  }
  if (const int64_t most = ceiling_of(Ceiling::config_size); std::cmp_greater(size, most)) {
    reject("it holds more than ", most, " values once its ", shortcuts, " are expanded; ",
           how_to_raise(Ceiling::config_size));
  }
}

Document from_yaml(std::string_view text, KeyLines* lines, Scalars scalars) {
  std::istringstream stream(prepared(text));
  Reader reader(lines, scalars);
  try {
    YAML::Parser parser(stream);
    // Not a loop: on some stray tokens the parser reports empty documents for ever.
    if (parser.HandleNextDocument(reader) && parser.HandleNextDocument(reader)) {
      require(!parser.HandleNextDocument(reader), "what follows is not part of the document");
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR || error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      reject("line ", reader.line(), " or soon after: a quote is never closed");
    }
    reject(syntax_fault(stream.str(), error));
  } catch (const Invalid& cause) {
    reject("line ", reader.line(), ": ", cause.what());
  }
  return reader.take();
}

std::string to_yaml(const Document& document) {
  std::string text;
  write(document, "", text);
  return text;
}

}  // namespace edgewise
