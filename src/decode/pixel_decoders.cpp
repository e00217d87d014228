#include "decode/pixel_decoders.h"

#include "base/reflect.h"
#include "decode/reductions.h"

namespace edgewise {
namespace {

std::string percent_text(float share) { return cat(fixed_text(100 * share, 1), "%"); }

/// For each region of each class map, with the map's number and the region's name.
void for_each_region(const Findings& findings, Labels labels, auto&& visit) {
  for (int32_t number = 0; const PixelMap& map : findings.maps) {
    if (map.kind != MapKind::classes) continue;
    for (const RankedClass& region : map.regions) {
      visit(number, region, number == 0 ? labels(region.class_index) : cat(region.class_index));
    }
    ++number;
  }
}

}  // namespace

void SemanticDecoder::check(std::span<const Shape> heads, Layout layout) const {
  require(!maps.empty() && classes == std::max(maps[0].channels, 2), "the class maps are missing");
  for (const DenseMap& map : maps) map.check(heads, layout);
}

void SemanticDecoder::decode(const Decodable& item, const DecodeOptions& options,
                             Findings& findings) const {
  for (size_t number = 0; number < maps.size(); ++number) {
    PixelMap& own = findings.maps.emplace_back(maps[number].classes(item));
    if (number > 0) own.name += cat("_", number);
    if (number > 0 || maps[0].index > 0) continue;  // Then the classes asked for are others'.
    std::erase_if(own.regions,
                  [&](const RankedClass& one) { return !options.keeps(one.class_index); });
  }
}

void SemanticDecoder::put_findings(Document& json, const Findings& findings, Labels labels) {
  const bool are_several = std::ranges::count(findings.maps, MapKind::classes, &PixelMap::kind) > 1;
  Document::List regions;
  for_each_region(findings, labels, [&](int32_t map, RankedClass region, const std::string& label) {
    Document& entry = regions.emplace_back();
    put(entry, "class", region.class_index);
    put(entry, "label", label);
    put(entry, "share", region.score);
    if (are_several) put(entry, "map", map);
  });
  put(json, "regions", regions);
}

std::string SemanticDecoder::caption(const Findings& findings, Labels labels) {
  std::vector<std::string> parts;
  for_each_region(findings, labels, [&](int32_t, RankedClass region, const std::string& label) {
    parts.push_back(cat(label, " ", percent_text(region.score)));
  });
  return join(parts);
}

/// The first class is most often the background, so it stays as it is.
void SemanticDecoder::draw(Painter& painter, const Findings& findings) {
  for (int32_t first = 0; const PixelMap& map : findings.maps) {
    if (map.kind != MapKind::classes) continue;
    Painter::Tints tints{};
    for (const auto [index, share] : map.regions) {
      if (index > 0) tints[index] = {Painter::rgb_of(first + index), 0.6F};
    }
    painter.overlay(map.values, tints);
    first += most_map_classes;
  }
}

void MatteDecoder::check(std::span<const Shape> heads, Layout layout) const {
  map.check(heads, layout);
}

void MatteDecoder::decode(const Decodable& item, const DecodeOptions&, Findings& findings) const {
  const Tensor alpha = map.values(item, DType::uint8);
  const auto whole = static_cast<float>(UINT8_MAX * alpha.elements());
  findings.maps.push_back(
      {MapKind::matte, alpha, {}, static_cast<float>(sum_of(alpha.values<uint8_t>())) / whole});
}

void MatteDecoder::put_findings(Document& json, const Findings& findings, Labels) {
  put(json, "coverage", findings.map(MapKind::matte).coverage);
}

std::string MatteDecoder::caption(const Findings& findings, Labels) {
  return percent_text(findings.map(MapKind::matte).coverage) + " foreground";
}

/// As before a green screen.
void MatteDecoder::draw(Painter& painter, const Findings& findings) {
  Painter::Tints tints{};
  for (int alpha = 0; alpha <= UINT8_MAX; ++alpha) {
    tints[alpha] = {{0, 177, 64}, 0.85F * static_cast<float>(UINT8_MAX - alpha) / UINT8_MAX};
  }
  painter.overlay(findings.map(MapKind::matte).values, tints);
}

void DepthDecoder::check(std::span<const Shape> heads, Layout layout) const {
  map.check(heads, layout);
}

void DepthDecoder::decode(const Decodable& item, const DecodeOptions&, Findings& findings) const {
  const Tensor depths = map.values(item, DType::float32);
  const std::span all = depths.values<float>();
  findings.maps.push_back({MapKind::depth, depths, {}, 0, {least_of(all), peak_of(all)}});
}

void DepthDecoder::put_findings(Document& json, const Findings& findings, Labels) {
  Document range;
  put(range, "min", findings.map(MapKind::depth).range.low);
  put(range, "max", findings.map(MapKind::depth).range.high);
  put(json, "depth", range);
}

std::string DepthDecoder::caption(const Findings& findings, Labels) {
  const auto [low, high] = findings.map(MapKind::depth).range;
  return cat("depth from ", low, " to ", high);
}

/// From dark blue for the least value through red to light yellow.
void DepthDecoder::draw(Painter& painter, const Findings& findings) {
  const PixelMap& map = findings.map(MapKind::depth);
  Tensor levels({DType::uint8, map.values.shape(), {}});
  const float gain = UINT8_MAX / (map.range.high - map.range.low);
  std::ranges::transform(map.values.values<float>(), levels.mutable_view().as<uint8_t>(),
                         [&](float depth) {
                           const float level = (depth - map.range.low) * gain;
                           return static_cast<uint8_t>(level > 0 ? std::min(level, 255.0F) : 0);
                         });
  Painter::Tints tints{};
  for (int level = 0; level <= UINT8_MAX; ++level) {
    const float t = static_cast<float>(level) / UINT8_MAX;
    tints[level] = {
        {255 * t * (2 - t), 250 * t * t * t, 60 + 90 * t + 900 * t * (1 - t) * (0.55F - t)}, 0.9F};
  }
  painter.overlay(levels, tints);
}

}  // namespace edgewise
