#include "data/class_matching.h"

namespace edgewise {
namespace {

std::string loose_class_name(std::string_view name) {
  std::string loose = lowercase(name);
  std::replace_if(
      loose.begin(), loose.end(), [](char c) { return c == '_' || c == '-'; }, ' ');
  return std::string(trim(loose));
}

/// Null if the counts differ, or a name stands in another place.
std::optional<ClassMatch> match_in_order(std::span<const Category> categories, ClassMatch by_name,
                                         const Description& model, bool has_background) {
  const int64_t spare = std::ssize(categories) - model.classes();
  const Category& first = categories.front();
  const bool skips_first =
      spare == 1 && !first.is_used && (first.is_parent || is_background(first.name));
  if (spare != 0 && !skips_first && !(spare == -1 && has_background)) {
    return std::nullopt;
  }
  ClassMatch match{decltype(match.classes)(categories.size()), Numbering::assumed};
  for (int32_t i = skips_first ? 1 : 0; i < std::ssize(categories); ++i) {
    if (by_name.classes[i].value_or(i - spare) != i - spare) return std::nullopt;
    // Making room for a background class is left to the label offset.
    match.classes[i] = skips_first ? i - 1 : i;
  }
  return match;
}

}  // namespace

bool is_background(std::string_view name) {
  const std::string loose = loose_class_name(name);
  return loose == "background" || loose == "ignore" || loose == "unlabeled" || loose == "???";
}

bool is_parent_category(const Document& category) {
  if (!category.is<Document::Map>()) return false;
  const Document* id = category.find("id");
  const Document* parent = category.find("supercategory");
  return id != nullptr && id->is<int64_t>() && id->as<int64_t>() == 0 && parent != nullptr &&
         parent->is<std::string>() && parent->as<std::string>() == "none";
}

ClassFinder::ClassFinder(const Description& model) {
  for (int32_t index = 0; const std::string& name : model.class_names) {
    exact_.emplace(name, index);
    loose_.emplace(loose_class_name(name), index++);
  }
}

std::optional<int32_t> ClassFinder::operator()(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = loose_.find(loose_class_name(name));
  return found != loose_.end() ? std::optional(found->second) : std::nullopt;
}

ClassMatch match_classes(std::span<const Category> categories, std::string_view what,
                         const Description& model, Reporter& reporter, bool has_background) {
  const ClassFinder class_named(model);
  ClassMatch by_name;
  std::vector<std::string_view> unmatched;
  std::vector<bool> is_met(model.classes());
  for (const Category& category : categories) {
    // Two classes may share a name, as ImageNet's cranes do.
    const size_t place = by_name.classes.size();
    const bool is_in_place =
        place < model.class_names.size() && model.class_names[place] == category.name;
    const std::optional<int32_t> found =
        by_name.classes.emplace_back(is_in_place ? place : class_named(category.name));
    if (found) is_met[*found] = true;
    if (!found && category.is_used) unmatched.emplace_back(category.name);
  }
  if (unmatched.empty()) return by_name;

  const std::string examples =
      join(std::span(unmatched).first(std::min<size_t>(unmatched.size(), 3)));
  const std::string cause = cat(unmatched.size(), " of the ", categories.size(), " ", what, " (",
                                examples, ") match no class by name");
  if (!contains(is_met, false)) {
    reporter.note("labels-unmatched"_code, cat(cause, "; leaving those out"));
    return by_name;
  }
  constexpr auto help = "spell the names alike in both; --class-names sets the model's";
  std::optional<ClassMatch> in_order = match_in_order(categories, by_name, model, has_background);
  if (!in_order) {
    throw Error("labels-unmatched"_code,
                cat(cause, ", and the model's ", counted(model.classes(), "class"),
                    " do not follow their order"),
                help);
  }
  reporter.note("labels-unmatched"_code, cat(cause, "; matching them in order"), help);
  return std::move(*in_order);
}

}  // namespace edgewise
