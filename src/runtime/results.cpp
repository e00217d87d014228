#include "runtime/results.h"

#include "base/reflect.h"

namespace edgewise {
namespace {

/// A name may be a number, and several classes may share one.
std::vector<int32_t> classes_called(std::string_view word, const Description& model) {
  std::vector<int32_t> found;
  for (int32_t index = 0; index < model.classes(); ++index) {
    if (lowercase(model.label(index)) == lowercase(trim(word))) found.push_back(index);
  }
  const std::optional<int64_t> number = parse_integer(word);
  if (found.empty() && number >= 0 && number < model.classes()) {
    found.push_back(static_cast<int32_t>(*number));
  }
  return found;
}

/// The class names are the first decoder's.
void with_labels(const Description& model, auto&& visit) {
  bool is_first = true;
  const auto label = [&](int32_t index) { return is_first ? model.label(index) : cat(index); };
  for_each_decoder(model.decoders, [&](const auto& own) {
    visit(own, label);
    is_first = false;
  });
}

[[noreturn]] void fail_on_class(std::string_view word, const Description& model) {
  const std::span names(model.class_names);
  throw Error("usage"_code, cat("the model has no class `", word, "`"),
              model.classes() == 0 ? "it has no classes, so leave out --classes"
                                   : cat("give a number from 0 to ", model.classes() - 1,
                                         names.empty() ? "" : ", or a name such as ",
                                         join(names.first(std::min<size_t>(names.size(), 5)))));
}

}  // namespace

Document result_json(std::string_view input, const std::optional<Moment>& moment,
                     const Findings& findings, const Description& model) {
  Document json;
  put(json, "input", input);
  if (moment) {
    put(json, "frame", moment->frame);
    put(json, "time", moment->time);
  }
  put_findings(json, findings, model);
  return json;
}

std::string caption_of(const Findings& findings, const Description& model) {
  std::vector<std::string> parts;
  with_labels(model, [&](const auto& own, Labels labels) {
    parts.push_back(own.caption(findings, labels));
  });
  std::erase(parts, "");
  return join(parts, "; ");
}

void put_findings(Document& json, const Findings& findings, const Description& model) {
  with_labels(model,
              [&](const auto& own, Labels labels) { own.put_findings(json, findings, labels); });
  if (!model.decoders.empty()) return;
  Document::List outputs;
  for (const Shape& shape : findings.shapes) {
    const size_t index = outputs.size();
    Document& entry = outputs.emplace_back();
    put(entry, "name", model.outputs[index].name);
    put(entry, "shape", shape);
    if (index < findings.values.size() && !findings.values[index].empty()) {
      put(entry, "values", findings.values[index]);
    }
  }
  put(json, "outputs", outputs);
}

void draw(const Frame& frame, const Findings& findings, const Description& model,
          const Letterer& letterer) {
  Painter painter(frame, letterer);
  for_each_decoder(model.decoders, [&](const auto& own) { own.draw(painter, findings); });
}

std::vector<int32_t> classes_named(std::span<const std::string> words, const Description& model) {
  std::vector<int32_t> classes;
  for (const std::string& word : words) {
    const std::vector<int32_t> whole = classes_called(word, model);  // A name may hold commas.
    append(classes, whole);
    for (const std::string_view part : whole.empty() ? split(word, ',') : split("", ',')) {
      if (trim(part).empty()) continue;
      const std::vector<int32_t> own = classes_called(part, model);
      if (own.empty()) fail_on_class(trim(part), model);
      append(classes, own);
    }
  }
  if (!words.empty() && classes.empty()) fail_on_class(words[0], model);
  return classes;
}

}  // namespace edgewise
