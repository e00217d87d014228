#include "data/annotate.h"

#include <opencv2/imgproc.hpp>

#include "data/pictures/lettering.h"

namespace edgewise {
namespace {

/// Light colours, for black text. The golden ratio keeps neighbouring classes far apart in hue.
cv::Scalar colour_of(int32_t class_index) {
  const double hue = 2 * CV_PI * 0.381966 * class_index;
  const auto channel = [&](int third) { return 185 + 70 * std::cos(hue + 2 * CV_PI * third / 3); };
  return {channel(1), channel(0), channel(2)};
}

cv::Point pixel_at(const Point& point) { return {cvRound(point[0]), cvRound(point[1])}; }

cv::Mat canvas_of(Picture& picture) {
  return {static_cast<int>(picture.height), static_cast<int>(picture.width), CV_8UC3,
          picture.rgb.data()};
}

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; });
}

/// In OpenCV's own strokes, which need no font and are the same on every machine.
pictures::Lettering stroked(const std::string& ascii, double zoom) {
  constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
  const int stroke = cvRound(zoom);
  int descent = 0;
  const cv::Size size = cv::getTextSize(ascii, font, 0.45 * zoom, stroke, &descent);
  pictures::Lettering line{size.width, stroke + size.height + descent};
  cv::Mat ink(line.height, line.width, CV_8UC1, line.ink.data());
  cv::putText(ink, ascii, {0, stroke + size.height}, font, 0.45 * zoom, 255, stroke, cv::LINE_AA);
  return line;
}

class Painter {
 public:
  Painter(Picture& picture, const Description& description)
      : description_(description),
        canvas_(canvas_of(picture)),
        zoom_(std::max(std::max(canvas_.rows, canvas_.cols) / 640.0, 0.8)),
        line_(cvRound(2 * zoom_)),
        needs_fonts_(!std::all_of(description.class_names.begin(), description.class_names.end(),
                                  is_ascii)) {}

  void tint(const Mask& mask, int32_t class_index) {
    if (mask.stretches().empty()) return;
    // A mask runs down the columns, and the picture's memory along the rows.
    const int64_t left = mask.stretches().front().begin / canvas_.rows;
    const int64_t right = (mask.stretches().back().end - 1) / canvas_.rows + 1;
    cv::Mat columns = cv::Mat::zeros(static_cast<int>(right - left), canvas_.rows, CV_8UC1);
    for (const auto& [begin, end] : mask.stretches()) {
      std::fill_n(columns.data + (begin - left * canvas_.rows), end - begin, 1);
    }
    const cv::Mat inside = columns.t();
    const cv::Scalar_<int> colour = colour_of(class_index);
    for (int y = 0; y < inside.rows; ++y) {
      cv::Vec3b* row = canvas_.ptr<cv::Vec3b>(y) + left;
      for (int x = 0; x < inside.cols; ++x) {
        if (inside.at<uint8_t>(y, x) == 0) continue;
        for (int c = 0; c < 3; ++c) row[x][c] = static_cast<uint8_t>((row[x][c] + colour[c]) / 2);
      }
    }
  }

  void draw(const Detection& found) {
    const cv::Scalar colour = colour_of(found.class_index);
    const auto [left, top, right, bottom] = found.box;
    const std::array<Point, 4> corners =
        found.rotated_box
            ? corners_of(*found.rotated_box)
            : std::array<Point, 4>{{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
    for (size_t i = 0; i < corners.size(); ++i) {
      cv::line(canvas_, pixel_at(corners[i]), pixel_at(corners[(i + 1) % 4]), colour, line_,
               found.rotated_box ? cv::LINE_AA : cv::LINE_8);
    }
    caption(found.class_index, found.score, pixel_at({left, top}));
    for (const Keypoint& point : found.keypoints) {
      if (point.visibility.value_or(1) < 0.5F) continue;
      cv::circle(canvas_, pixel_at(point.position), line_ + 2, {0, 0, 0}, cv::FILLED, cv::LINE_AA);
      cv::circle(canvas_, pixel_at(point.position), line_ + 1, colour, cv::FILLED, cv::LINE_AA);
    }
  }

  /// Above `corner` if there is room. Gives its lower edge.
  int caption(int32_t class_index, float score, cv::Point corner, bool above = true) {
    const pictures::Lettering words = words_for(class_index, score);
    cv::Rect tag(0, 0, words.width + 2 * line_, words.height + line_);
    tag.x = std::max(0, std::min(corner.x - line_ / 2, canvas_.cols - tag.width));
    tag.y = above && corner.y >= tag.height ? corner.y - tag.height : corner.y;
    cv::rectangle(canvas_, tag, colour_of(class_index), cv::FILLED);
    const cv::Rect place(tag.x + line_, tag.y + line_ / 2, words.width, words.height);
    const cv::Rect seen = place & cv::Rect({}, canvas_.size());
    for (int y = seen.y; y < seen.br().y; ++y) {
      for (int x = seen.x; x < seen.br().x; ++x) {
        const int paper = 255 - words.ink[(y - place.y) * words.width + x - place.x];
        for (uint8_t& level : canvas_.at<cv::Vec3b>(y, x).val) level = level * paper / 255;
      }
    }
    return tag.y + tag.height;
  }

 private:
  /// A name that no font can show gives way to the class's number.
  pictures::Lettering words_for(int32_t class_index, float score) const {
    constexpr size_t longest = 400;
    const std::string name = printable(description_.label(class_index).substr(0, longest));
    const std::string figure = fixed_text(score, 2);
    if (needs_fonts_) {
      if (auto line = pictures::lettered(cat(name, " ", figure), cvRound(14 * zoom_))) return *line;
    }
    return stroked(cat(is_ascii(name) ? name : cat("class ", class_index), " ", figure), zoom_);
  }

  const Description& description_;
  cv::Mat canvas_;
  double zoom_;
  int line_;
  bool needs_fonts_;
};

}  // namespace

Picture annotated(Picture picture, const Findings& findings, const Description& description) {
  Painter painter(picture, description);
  if (const auto& detections = findings.detections) {
    for (const Detection& found : *detections) {
      if (found.mask) painter.tint(*found.mask, found.class_index);
    }
    // The best ends up on top.
    std::for_each(detections->rbegin(), detections->rend(),
                  [&](const Detection& found) { painter.draw(found); });
  } else if (findings.classes) {
    int y = 0;
    for (const auto& [class_index, score] : *findings.classes) {
      y = painter.caption(class_index, score, {0, y}, false);
    }
  }
  return picture;
}

Picture shrunk(Picture picture, int64_t longest_side) {
  const int64_t side = std::max(picture.width, picture.height);
  if (side <= longest_side) return picture;
  Picture small{std::max<int64_t>(picture.width * longest_side / side, 1),
                std::max<int64_t>(picture.height * longest_side / side, 1),
                {}};
  small.rgb.resize(3 * small.width * small.height);
  cv::Mat target = canvas_of(small);
  cv::resize(canvas_of(picture), target, target.size(), 0, 0, cv::INTER_AREA);
  return small;
}

}  // namespace edgewise
