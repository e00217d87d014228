#include "decode/text.h"

#include "base/reflect.h"
#include "decode/reductions.h"
#include "kernels/dispatch.h"

namespace edgewise {

void TextDecoder::check(std::span<const Shape> heads, Layout layout) const {
  Cells::check(heads, index, layout, axes, classes);
}

void TextDecoder::decode(const Decodable& item, const DecodeOptions&, Findings& findings) const {
  const Cells steps(item.head(index), item.layout, axes);
  std::vector<float> own(classes);
  std::vector<Letter> letters;
  for (int32_t step = 0, before = -1; step < steps.width; ++step) {
    std::span scores(steps.at(0, step), classes);
    if (steps.channel_step != 1) {
      for (int32_t i = 0; i < classes; ++i) own[i] = steps.at(0, step)[i * steps.channel_step];
      scores = own;
    }
    float peak = peak_of(scores);
    const auto best =
        static_cast<int32_t>((std::ranges::find(scores, peak) - scores.begin()) % classes);
    const bool is_blank =
        best < std::ssize(item.class_names) ? item.class_names[best].empty() : best == 0;
    if (std::exchange(before, best) == best || is_blank) continue;
    if (gives_logits) {
      std::ranges::transform(scores, own.begin(), [peak](float logit) { return logit - peak; });
      auto* bytes = reinterpret_cast<std::byte*>(own.data());
      kernels::selected_kernels().unary({UnaryFunction::exp}, {bytes, {}}, {bytes, {}}, classes);
      peak = 1 / sum_of(own);
    }
    letters.push_back(
        {best, peak, (static_cast<float>(step) + 0.5F) / static_cast<float>(steps.width)});
  }
  findings.line.emplace(std::move(letters), item.class_names);
}

void TextDecoder::put_findings(Document& json, const Findings& findings, Labels) {
  put(json, "text", findings.line.value().text);
  put(json, "score", findings.line.value().score);
}

std::string TextDecoder::caption(const Findings& findings, Labels) {
  return findings.line.value().text;
}

void TextDecoder::draw(Painter& painter, const Findings& findings) {
  painter.write(findings.line.value().text, 0, {}, false);
}

}  // namespace edgewise
