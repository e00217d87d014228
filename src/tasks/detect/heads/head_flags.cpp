#include "formats/text_file.h"
#include "tasks/detect/heads/decoders.h"

namespace edgewise {
namespace {

/// Positive numbers in groups. Semicolons, line ends and closing brackets end a group, and `depth`
/// is the number of brackets around those that count.
std::vector<std::vector<float>> parse_groups(std::string_view text, int depth) {
  constexpr std::string_view separators = " \t\n,;x[]()";
  std::vector<std::vector<float>> groups(1);
  int open = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, at), text.size());
    if (end > at) {
      const std::optional<float> number = parse_float(text.substr(at, end - at));
      require(number > 0, "`", text.substr(at, end - at), "` is not a positive number",
              text.find('\n') == std::string_view::npos
                  ? ""
                  : cat(", in line ", 1 + std::count(text.begin(), text.begin() + at, '\n')));
      groups.back().push_back(*number);
      at = end;
      continue;
    }
    const char mark = text[at++];
    if (mark == '[' || mark == '(') ++open;
    const bool closes = (mark == ']' || mark == ')') && open-- == depth;
    if ((mark == ';' || (mark == '\n' && open == 0) || closes) && !groups.back().empty()) {
      groups.emplace_back();
    }
  }
  if (groups.back().empty()) groups.pop_back();
  require(!groups.empty() && open == 0, "it has no numbers, or a bracket is not closed");
  return groups;
}

std::vector<std::vector<Anchor>> parse_anchors(const std::vector<std::string>& words) {
  const bool names_file = words.size() == 1 && is_file(words[0]);
  require(names_file || !words[0].ends_with(".txt"), "that file does not exist");
  const std::string text = names_file ? read_text(words[0]) : join(words, ";");
  // In `[[10,13,16,30],[30,61,62,45]]` the levels are the inner lists.
  const std::string_view start = trim(text);
  const bool nested = start.starts_with('[') && trim(start.substr(1)).find_first_of("[(") == 0;
  std::vector<std::vector<float>> groups = parse_groups(text, nested ? 2 : 1);
  std::vector<std::vector<Anchor>> levels;
  // Groups that are all single pairs are just the anchors in turn.
  const bool pairs =
      std::ranges::all_of(groups, [](const auto& group) { return group.size() <= 2; });
  for (size_t index = 1; pairs && index < groups.size(); ++index) {
    groups[0].insert(groups[0].end(), groups[index].begin(), groups[index].end());
  }
  if (pairs) groups.resize(1);
  for (const std::vector<float>& group : groups) {
    require(group.size() % 2 == 0, "a width lacks its height");
    std::vector<Anchor>& level = levels.emplace_back();
    for (size_t i = 0; i < group.size(); i += 2) level.push_back({group[i], group[i + 1]});
  }
  return levels;
}

std::vector<int32_t> parse_strides(const std::vector<std::string>& words) {
  std::vector<int32_t> strides;
  for (const std::vector<float>& group : parse_groups(join(words, ","), 1)) {
    for (const float stride : group) {
      require(stride <= UINT16_MAX && stride == static_cast<float>(static_cast<int32_t>(stride)),
              stride, " is not a stride");
      strides.push_back(static_cast<int32_t>(stride));
    }
  }
  require(
      std::adjacent_find(strides.begin(), strides.end(), std::greater_equal<>()) == strides.end(),
      "the strides must rise");
  return strides;
}

std::vector<Role> parse_roles(const std::vector<std::string>& words) {
  const std::string text = lowercase(join(words, ","));
  return mapped(split(text, ','), [](std::string_view word) {
    const std::optional<Role> role = enum_named<Role>(trim(word));
    require(role.has_value(), "`", word, "` is not a role");
    return *role;
  });
}

template <class Result>
Result read_flag(std::string_view flag, const std::vector<std::string>& words,
                 Result (*parse)(const std::vector<std::string>&), const char* help) {
  try {
    return words.empty() ? Result() : parse(words);
  } catch (const Invalid& cause) {
    throw Error("usage"_code,
                cat("cannot read ", flag, " `", join(words, " "), "`: ", cause.what()), help);
  }
}

}  // namespace

std::optional<DecoderOptions> decoder_options(const ParseFlags& flags) {
  if (!flags.decoder && !(flags.anchors.empty() && flags.strides.empty() && flags.roles.empty())) {
    throw Error("usage"_code,
                "--anchors, --strides and --roles are for a model without its tail, whose head "
                "--decoder must name",
                cat("add --decoder with one of ", join(names(Family{})), ", or leave them out"));
  }
  const std::optional<Family> family = enum_named<Family>(flags.decoder.value_or(""));
  if (!family) return std::nullopt;
  return {{*family,
           read_flag("--anchors", flags.anchors, parse_anchors,
                     "write widths and heights in pixels, with a semicolon between "
                     "strides: '10,13,16,30;30,61,62,45'"),
           read_flag("--strides", flags.strides, parse_strides, "write them as 8,16,32"),
           read_flag("--roles", flags.roles, parse_roles,
                     "name box, class, objectness, keypoints, angle and mask_coefficients, such as "
                     "class,box")}};
}

}  // namespace edgewise
