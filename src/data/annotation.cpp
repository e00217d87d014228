#include "data/annotation.h"

#include <opencv2/imgproc.hpp>

#include "data/image_file.h"
#include "data/images/lettering.h"
#include "runtime/results.h"
#include "tensor/npy.h"

namespace edgewise {
namespace {

cv::Mat canvas_of(Image& image) {
  return {static_cast<int>(image.height), static_cast<int>(image.width), CV_8UC3, image.rgb.data()};
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

/// In OpenCV's own strokes, which need no font and are the same on every machine.
Lettering stroked(const std::string& ascii, double zoom) {
  constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
  const int stroke = cvRound(zoom);
  int descent = 0;
  const cv::Size size = cv::getTextSize(ascii, font, 0.45 * zoom, stroke, &descent);
  Lettering line{size.width, stroke + size.height + descent};
  cv::Mat ink(line.height, line.width, CV_8UC1, line.ink.data());
  cv::putText(ink, ascii, {0, stroke + size.height}, font, 0.45 * zoom, 255, stroke, cv::LINE_AA);
  return line;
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
  const bool needs_fonts = !std::ranges::all_of(model.class_names, is_ascii);
  return [&model, needs_fonts](int32_t class_index, const std::string& before,
                               const std::string& after, double zoom) {
    constexpr size_t longest = 400;
    const bool is_text = class_index < 0;
    std::string name = printable((is_text ? before : model.label(class_index)).substr(0, longest));
    const auto whole = [&] { return is_text ? name : before + name + after; };
    if (is_text ? !is_ascii(name) : needs_fonts) {
      if (auto line = images::lettered(whole(), cvRound(14 * zoom))) return *line;
    }
    // A name that no font can show gives way to the class's number.
    if (!is_ascii(name)) name = is_text ? "?" : cat("class ", class_index);
    return stroked(whole(), zoom);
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
  small.rgb.resize(3 * small.width * small.height);
  cv::Mat target = canvas_of(small);
  cv::resize(canvas_of(image), target, target.size(), 0, 0, cv::INTER_AREA);
  return small;
}

}  // namespace edgewise
