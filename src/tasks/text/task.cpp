#include "tasks/text/task.h"

#include <numeric>

#include "base/reflect.h"
#include "formats/text_file.h"
#include "kernels/reference/scalar.h"
#include "tasks/map_outputs.h"

namespace edgewise {
namespace {

constexpr auto characters_key = "character";

/// One on each line, taken as it is. Empty unless they fit that many classes.
std::vector<std::string> characters_in(std::string_view text, int32_t classes) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  std::vector<std::string> all = mapped(split(text, '\n'), text_of<std::string_view>);
  // PaddleOCR's dictionaries leave out the blank, which is first, and the space, which is last.
  if (std::ssize(all) == classes - 2) all.emplace_back(" ");
  if (std::ssize(all) == classes - 1) all.emplace(all.begin());
  if (std::ssize(all) != classes) return {};
  if (contains(all, "")) return all;
  constexpr std::array blanks{"blank", "<blank>", "[blank]", "<ctc>", "-", "_"};
  for (std::string* end : {&all.front(), &all.back()}) {
    if (!contains(blanks, lowercase(*end))) continue;
    end->clear();
    return all;
  }
  return {};
}

/// By the roots of the probabilities among each step's best few classes.
void compare_steps(const Cells& found, const Cells& expected, bool are_logits, Difference& sum) {
  constexpr size_t few = 3;
  for (int64_t step = 0; step < expected.width; ++step) {
    const auto value = [&](const Cells& cells, int64_t index) {
      return cells.at(0, step)[index * cells.channel_step];
    };
    std::vector<int64_t> best;
    for (int64_t index = 0; index < expected.channels; ++index) {
      const float own = value(expected, index);
      if (best.size() == few && !(own > value(expected, best.back()))) continue;
      best.insert(
          std::ranges::find_if(best, [&](int64_t other) { return value(expected, other) < own; }),
          index);
      best.resize(std::min(best.size(), few));
    }
    const auto roots = [&](const Cells& cells) {
      std::vector<float> own = mapped(best, [&](int64_t index) { return value(cells, index); });
      const float peak = std::ranges::max(own);
      for (float& one : own) one = are_logits ? scalar::exp(one - peak) : std::max(one, 1e-9F);
      const float total = std::accumulate(own.begin(), own.end(), 0.0F);
      for (float& one : own) one = std::sqrt(one / total);
      return own;
    };
    sum.add(roots(found), roots(expected));
  }
}

/// Null unless it has two long axes. That of a softmax has the characters, or else the longer.
std::optional<TextDecoder> steps_in(const Shape& shape, int64_t classes) {
  std::vector<int32_t> axes;
  for (int32_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  if (axes.size() != 2) return std::nullopt;
  if (shape[axes[1]] != classes) std::swap(axes[0], axes[1]);
  if (shape[axes[1]] != classes) return std::nullopt;
  return TextDecoder{static_cast<int32_t>(classes), 0, {axes[1], -1, axes[0]}};
}

}  // namespace

bool ReadingText::is_stated_in(const Metadata& metadata) const {
  return metadata.contains(characters_key);
}

std::optional<Recognition> ReadingText::recognise(Model& model, const ParseFlags& flags,
                                                  Reporter&) const {
  const auto& [description, graph] = model;
  if (!is_asked(flags) || !description.decoders.empty()) return std::nullopt;
  if (std::ranges::any_of(map_outputs(model, Stripped::resize), &MapOutput::is_fine)) {
    return std::nullopt;
  }
  const Dataflow flow(graph);
  for (const size_t index : free_outputs(model)) {
    ValueId head = graph.outputs[index];
    const Node* last = flow.computing_producer(head);
    const Softmax* softmax = last != nullptr ? last->as<Softmax>() : nullptr;
    const Shape output = one_of(description.batch(), graph.shape(head));
    if (!graph.type(head).is_real() || output.rank() < 2) continue;
    // A dense layer gives its classes last, and a convolution first.
    const bool is_dense = output.rank() < 4 && last != nullptr && last->as<Conv>() == nullptr &&
                          last->as<Reduce>() == nullptr;
    const int64_t classes = softmax != nullptr ? graph.shape(last->output)[softmax->axis]
                            : is_dense         ? output.back()
                                               : std::ranges::max(output);
    if (softmax != nullptr) {
      ValueId logits = last->inputs[0];
      while (graph.values[logits].name.empty() && flow.producer(logits) != nullptr &&
             flow.producer(logits)->as<Reshape>() != nullptr) {
        logits = flow.producer(logits)->inputs[0];
      }
      if (!graph.values[logits].name.empty()) head = logits;
    }
    std::optional<TextDecoder> decoder =
        steps_in(one_of(description.batch(), graph.shape(head)), classes);
    if (!decoder) continue;
    decoder->gives_logits = softmax == nullptr || head != graph.outputs[index];
    return reading(*decoder, {head}, "the decoder needs a softmax only where it reads a character");
  }
  return std::nullopt;
}

void ReadingText::adopt(const Metadata& metadata, Description& model, Reporter& reporter) const {
  if (!is_stated_in(metadata)) return;
  model.class_names = characters_in(plain_text(metadata.at(characters_key)), model.classes());
  Port& port = model.inputs[0];
  if (model.class_names.empty() || !port.layout || port.image_size()[0] != 3 ||
      port.dtype != "float32") {
    return;
  }
  port.preprocessing = {Color::bgr, {127.5F}, {127.5F}, Fit::line, 0, 128};
  reporter.note("recipe-inferred"_code, cat("this is one of PaddleOCR's recognisers: taking its ",
                                            counted(model.classes() - 1, "character"),
                                            " and preprocessing, ", port.preprocessing->flags()));
}

std::vector<std::string> ReadingText::class_names_in(const Path& file,
                                                     const Description& model) const {
  std::vector<std::string> characters = characters_in(read_text(file), model.classes());
  if (!characters.empty()) return characters;
  throw Error("class-names"_code,
              cat("`", file, "` does not list the model's ", counted(model.classes(), "class")),
              "put one character on each line; leave out a blank that comes first and a space that "
              "comes last, or else write the blank as `<blank>`");
}

Judge ReadingText::judge(const Model& model) const {
  return judge_by(model, "characters",
                  [own = *model.description.decoder<TextDecoder>()](
                      const Decodable& found, const Decodable& expected, Difference& sum) {
                    compare_steps({found.head(own.index), found.layout, own.axes},
                                  {expected.head(own.index), expected.layout, own.axes},
                                  own.gives_logits, sum);
                  });
}

/// A mirrored line says nothing.
double ReadingText::confidence(const Findings& own, const Findings&, const Findings*) const {
  const TextLine& line = own.line.value();
  const auto count = static_cast<double>(line.letters.size());
  return std::pow(line.score, 4) * count / (count + 2);
}

DecodeOptions ReadingText::decoding(DecodeOptions flags, const Description& model) const {
  if (model.class_names.empty()) {
    throw Error("class-names"_code, "the model does not say which characters it reads",
                "give its dictionary with --class-names, one character on each line");
  }
  return Task::decoding(flags, model);
}

Document ReadingText::describe(const Description& model) const {
  return to_document(*model.decoder<TextDecoder>());
}

std::string ReadingText::summary(const Description& model) const {
  return cat("text recogniser with ", counted(model.classes() - 1, "character"));
}

Table ReadingText::table(const std::string& sample, const Findings& findings,
                         const Description&) const {
  const TextLine& line = findings.line.value();
  return {sample, {{"score", "text"}, {fixed_text(line.score, 2), line.text}}};
}

}  // namespace edgewise
