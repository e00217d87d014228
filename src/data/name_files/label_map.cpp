#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <map>

#include "data/name_files/name_files.h"
#include "formats/protobuf.h"

namespace edgewise::name_files {
namespace {

using google::protobuf::io::Tokenizer;

struct TokenFaults : ProtobufFaults {
  void error(int line, int /*column*/, std::string_view message) override {
    reject("line ", line + 1, ": ", lowercase(message));
  }
};

Name item_of(std::map<std::string, std::string> fields) {
  const std::optional<int64_t> id = parse_integer(fields["id"]);
  require(id.has_value(), "an `item` has no `id`");
  return {*id, fields[fields.contains("display_name") ? "display_name" : "name"]};
}

}  // namespace

bool is_label_map(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto first = std::ranges::find_if(lines, [](std::string_view line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
  if (first == lines.end() || !trim(*first).starts_with("item")) return false;
  const size_t next = text.find_first_not_of(" \t\n:", trim(*first).data() - text.data() + 4);
  return next != std::string_view::npos && text[next] == '{';
}

Names in_label_map(std::string_view text) {
  google::protobuf::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  TokenFaults faults;
  Tokenizer tokens(&input, &faults);
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  Names names;
  std::map<std::string, std::string> fields;
  std::string key;
  int depth = 0;  // Keypoints, within an item, have ids too.
  while (tokens.Next()) {
    const Tokenizer::Token& token = tokens.current();
    if (token.text == "{") ++depth;
    if (token.text == "}" && --depth == 0) names.push_back(item_of(std::exchange(fields, {})));
    if (depth != 1) continue;
    if (token.type == Tokenizer::TYPE_IDENTIFIER) key = token.text;
    if (token.type == Tokenizer::TYPE_INTEGER) fields[key] = token.text;
    if (token.type == Tokenizer::TYPE_STRING) {
      Tokenizer::ParseStringAppend(token.text, &fields[key]);
    }
  }
  require(depth == 0, "its braces do not pair up");
  return names;
}

}  // namespace edgewise::name_files
