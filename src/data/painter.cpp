#include "data/painter.h"

#include <opencv2/imgproc.hpp>

#include "data/images/lettering.h"

namespace edgewise {
namespace {

/// Light colours, for black text. The golden ratio keeps neighbouring classes far apart in hue.
cv::Scalar colour_of(int32_t class_index) {
  const double hue = 2 * CV_PI * 0.381966 * class_index;
  const auto channel = [&](int third) { return 185 + 70 * std::cos(hue + 2 * CV_PI * third / 3); };
  return {channel(1), channel(0), channel(2)};
}

cv::Point pixel_at(const Point& point) { return {cvRound(point[0]), cvRound(point[1])}; }

cv::Mat canvas_of(Image& image) {
  return {static_cast<int>(image.height), static_cast<int>(image.width), CV_8UC3, image.rgb.data()};
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
}

/// In OpenCV's own strokes, which need no font and are the same on every machine.
images::Lettering stroked(const std::string& ascii, double zoom) {
  constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
  const int stroke = cvRound(zoom);
  int descent = 0;
  const cv::Size size = cv::getTextSize(ascii, font, 0.45 * zoom, stroke, &descent);
  images::Lettering line{size.width, stroke + size.height + descent};
  cv::Mat ink(line.height, line.width, CV_8UC1, line.ink.data());
  cv::putText(ink, ascii, {0, stroke + size.height}, font, 0.45 * zoom, 255, stroke, cv::LINE_AA);
  return line;
}

/// A name that no font can show gives way to the class's number.
images::Lettering words_for(const std::string& label, int32_t class_index, float score, double zoom,
                            bool needs_fonts) {
  constexpr size_t longest = 400;
  const std::string name = printable(label.substr(0, longest));
  const std::string figure = fixed_text(score, 2);
  if (needs_fonts) {
    if (auto line = images::lettered(cat(name, " ", figure), cvRound(14 * zoom))) return *line;
  }
  return stroked(cat(is_ascii(name) ? name : cat("class ", class_index), " ", figure), zoom);
}

}  // namespace

Painter::Painter(Image& image, const Description& description)
    : image_(image),
      description_(description),
      zoom_(std::max(static_cast<double>(std::max(image.width, image.height)) / 640, 0.8)),
      line_(cvRound(2 * zoom_)),
      needs_fonts_(!std::ranges::all_of(description.class_names, is_ascii)) {}

void Painter::tint(const Mask& mask, int32_t class_index) {
  if (mask.stretches().empty()) return;
  cv::Mat canvas = canvas_of(image_);
  // A mask runs down the columns, and the image's memory along the rows.
  const int64_t left = mask.stretches().front().begin / canvas.rows;
  const int64_t right = (mask.stretches().back().end - 1) / canvas.rows + 1;
  cv::Mat columns = cv::Mat::zeros(static_cast<int>(right - left), canvas.rows, CV_8UC1);
  for (const auto& [begin, end] : mask.stretches()) {
    std::fill_n(columns.data + (begin - left * canvas.rows), end - begin, 1);
  }
  const cv::Mat inside = columns.t();
  const cv::Scalar_<int> colour = colour_of(class_index);
  for (int y = 0; y < inside.rows; ++y) {
    cv::Vec3b* row = canvas.ptr<cv::Vec3b>(y) + left;
    for (int x = 0; x < inside.cols; ++x) {
      if (inside.at<uint8_t>(y, x) == 0) continue;
      for (int c = 0; c < 3; ++c) row[x][c] = static_cast<uint8_t>((row[x][c] + colour[c]) / 2);
    }
  }
}

void Painter::outline(std::span<const Point> corners, int32_t class_index, bool is_smooth) {
  for (size_t i = 0; i < corners.size(); ++i) {
    cv::line(canvas_of(image_), pixel_at(corners[i]), pixel_at(corners[(i + 1) % corners.size()]),
             colour_of(class_index), line_, is_smooth ? cv::LINE_AA : cv::LINE_8);
  }
}

void Painter::dot(const Point& centre, int32_t class_index) {
  cv::Mat canvas = canvas_of(image_);
  cv::circle(canvas, pixel_at(centre), line_ + 2, {0, 0, 0}, cv::FILLED, cv::LINE_AA);
  cv::circle(canvas, pixel_at(centre), line_ + 1, colour_of(class_index), cv::FILLED, cv::LINE_AA);
}

int Painter::caption(int32_t class_index, float score, const Point& corner, bool above) {
  cv::Mat canvas = canvas_of(image_);
  const cv::Point at = pixel_at(corner);
  const images::Lettering words =
      words_for(description_.label(class_index), class_index, score, zoom_, needs_fonts_);
  cv::Rect tag(0, 0, words.width + 2 * line_, words.height + line_);
  tag.x = std::max(0, std::min(at.x - line_ / 2, canvas.cols - tag.width));
  tag.y = above && at.y >= tag.height ? at.y - tag.height : at.y;
  cv::rectangle(canvas, tag, colour_of(class_index), cv::FILLED);
  const cv::Rect place(tag.x + line_, tag.y + line_ / 2, words.width, words.height);
  const cv::Rect seen = place & cv::Rect({}, canvas.size());
  for (int y = seen.y; y < seen.br().y; ++y) {
    for (int x = seen.x; x < seen.br().x; ++x) {
      const int paper = 255 - words.ink[(y - place.y) * words.width + x - place.x];
      for (uint8_t& level : canvas.at<cv::Vec3b>(y, x).val) level = level * paper / 255;
    }
  }
  return tag.y + tag.height;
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
