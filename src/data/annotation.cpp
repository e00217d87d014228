#include "data/annotation.h"

#include <cmath>

#include "data/image_file.h"
#include "data/images/lettering.h"
#include "kernels/pixel/frame_reader.h"
#include "runtime/results.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

std::string class_palette() {
  std::string colours(3, '\0');
  for (int32_t index = 1; index < most_map_classes; ++index) {
    for (const float level : Painter::rgb_of(index)) {
      colours += static_cast<char>(static_cast<int>(level));
    }
  }
  return colours;
}

}  // namespace

Letterer letterer_for(const Description& model) {
  return [&model](int32_t class_index, const std::string& before, const std::string& after,
                  double zoom) {
    constexpr size_t longest = 400;
    const bool is_text = class_index < 0;
    std::string name = printable((is_text ? before : model.label(class_index)).substr(0, longest));
    const auto whole = [&] { return is_text ? name : before + name + after; };
    const auto in_fonts = [&] {
      return images::lettered(whole(), static_cast<int>(std::lrint(14 * zoom)));
    };
    std::optional<Lettering> line = in_fonts();
    if (!line && !is_ascii(name)) {
      // A name that no font can show gives way to the class's number.
      name = is_text ? "?" : cat("class ", class_index);
      line = in_fonts();
    }
    return line ? std::move(*line) : dotted(whole(), zoom);
  };
}

Image annotated(Image image, const Findings& findings, const Description& model) {
  draw(Frame(image), findings, model, letterer_for(model));
  return image;
}

std::vector<std::pair<std::string, std::string>> files_of(const Findings& findings,
                                                          std::optional<Image> image,
                                                          const Description& model) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const PixelMap& map : findings.maps) {
    if (map.kind == MapKind::depth) {
      files.emplace_back(cat(".", map.name, ".npy"), to_npy(map.values.view()));
    } else {
      files.emplace_back(cat(".", map.name, ".png"),
                         to_png(map.values, map.kind == MapKind::classes ? class_palette() : ""));
    }
  }
  if (image && !model.decoders.empty()) {
    files.emplace_back(".annotated.png", to_png(annotated(std::move(*image), findings, model)));
  }
  return files;
}

Image shrunk(Image image, int64_t longest_side) {
  const int64_t side = std::max(image.width, image.height);
  if (side <= longest_side) return image;
  Image small{std::max<int64_t>(image.width * longest_side / side, 1),
              std::max<int64_t>(image.height * longest_side / side, 1),
              {}};
  const Tensor pixels = stretched(Frame(image), small.size(), true);
  append(small.rgb, pixels.values<uint8_t>());
  return small;
}

}  // namespace edgewise
