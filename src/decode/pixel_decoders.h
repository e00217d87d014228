// The decoders that give a value for each pixel.
#pragma once

#include "decode/dense_map.h"
#include "decode/painter.h"

namespace edgewise {

/// A class for each pixel, in one map or several.
struct SemanticDecoder {
  static constexpr std::string_view key = "semantic";
  static constexpr std::array tasks{"semantic"};
  static constexpr bool reads_heads = true;

  int32_t classes = 0;  ///< Of the first map.
  std::vector<DenseMap> maps;

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) {
    field("classes", self.classes);
    field("maps", self.maps);
  }
};

/// How much of each pixel is foreground.
struct MatteDecoder {
  static constexpr std::string_view key = "matte";
  static constexpr std::array tasks{"matte"};
  static constexpr bool reads_heads = true;
  static constexpr int32_t classes = 1;

  DenseMap map;

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) { field("map", self.map); }
};

/// Each pixel's depth or its inverse, in the model's own units.
struct DepthDecoder {
  static constexpr std::string_view key = "depth";
  static constexpr std::array tasks{"depth"};
  static constexpr bool reads_heads = true;
  static constexpr int32_t classes = 0;

  DenseMap map;

  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) { field("map", self.map); }
};

}  // namespace edgewise
