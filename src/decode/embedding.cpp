#include "decode/embedding.h"

#include <cmath>

#include "base/reflect.h"

namespace edgewise {

void EmbeddingDecoder::check(std::span<const Shape> heads, Layout) const {
  require(index >= 0 && index < std::ssize(heads) && size > 0 && size <= heads[index].product(),
          "no head tensor holds the embedding");
}

void EmbeddingDecoder::decode(const Decodable& item, const DecodeOptions&,
                              Findings& findings) const {
  const std::span values(item.head(index).as<float>(), size);
  double squares = 0;
  for (const double value : values) squares += value * value;
  const double length = std::max(std::sqrt(squares), 1e-30);
  findings.embedding =
      mapped(values, [&](float value) { return static_cast<float>(value / length); });
}

void EmbeddingDecoder::put_findings(Document& json, const Findings& findings, Labels) {
  put(json, "embedding", findings.embedding);
}

std::string EmbeddingDecoder::caption(const Findings& findings, Labels) {
  return cat("an embedding of ", findings.embedding.size());
}

/// As a bar code along the top, in which two images' embeddings can be compared by eye.
void EmbeddingDecoder::draw(Painter& painter, const Findings& findings) {
  const float gain = 50 * std::sqrt(static_cast<float>(findings.embedding.size()));
  Tensor levels({DType::uint8, {1, std::ssize(findings.embedding)}, {}});
  std::ranges::transform(findings.embedding, levels.mutable_view().as<uint8_t>(), [&](float value) {
    return static_cast<uint8_t>(std::fmin(std::fmax(128 + gain * value, 0), UINT8_MAX));
  });
  Painter::Tints tints{};
  for (int level = 0; level <= UINT8_MAX; ++level) {
    const auto own = static_cast<float>(level);
    tints[level] = {{own, UINT8_MAX - 2 * std::abs(own - 127.5F), UINT8_MAX - own}, 1};
  }
  painter.overlay(resampled(levels, {painter.size().width, painter.size().height / 12 + 1}), tints);
}

}  // namespace edgewise
