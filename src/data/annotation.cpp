#include "data/annotation.h"

#include <opencv2/imgproc.hpp>

#include "data/images/lettering.h"
#include "runtime/results.h"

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

}  // namespace

Letterer letterer_for(const Description& model) {
  const bool needs_fonts = !std::ranges::all_of(model.class_names, is_ascii);
  return [&model, needs_fonts](int32_t class_index, const std::string& before,
                               const std::string& after, double zoom) {
    constexpr size_t longest = 400;
    const std::string name = printable(model.label(class_index).substr(0, longest));
    if (needs_fonts) {
      if (auto line = images::lettered(before + name + after, cvRound(14 * zoom))) return *line;
    }
    // A name that no font can show gives way to the class's number.
    return stroked(cat(before, is_ascii(name) ? name : cat("class ", class_index), after), zoom);
  };
}

Image annotated(Image image, const Findings& findings, const Description& model) {
  draw(Frame(image), findings, model, letterer_for(model));
  return image;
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
