#include "data/annotate.h"

#include <opencv2/imgproc.hpp>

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

class Painter {
 public:
  Painter(Picture& picture, const Description& description)
      : description_(description),
        canvas_(canvas_of(picture)),
        zoom_(std::max(std::max(canvas_.rows, canvas_.cols) / 640.0, 0.8)),
        line_(cvRound(2 * zoom_)) {}

  void tint(const Mask& mask, int32_t class_index) {
    const cv::Scalar colour = colour_of(class_index);
    for (const auto& [begin, end] : mask.stretches()) {
      for (auto at = static_cast<int>(begin); at < end; ++at) {
        auto& pixel = canvas_.at<cv::Vec3b>(at % canvas_.rows, at / canvas_.rows);
        for (int c = 0; c < 3; ++c) pixel[c] = static_cast<uint8_t>((pixel[c] + colour[c]) / 2);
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
    constexpr int font = cv::FONT_HERSHEY_SIMPLEX;
    const std::string text = cat(description_.label(class_index), " ", fixed_text(score, 2));
    const int stroke = cvRound(zoom_);
    int descent = 0;
    const cv::Size size = cv::getTextSize(text, font, 0.45 * zoom_, stroke, &descent);
    cv::Rect tag(0, 0, size.width + 2 * line_, size.height + descent + 2 * line_);
    tag.x = std::max(0, std::min(corner.x - line_ / 2, canvas_.cols - tag.width));
    tag.y = above && corner.y >= tag.height ? corner.y - tag.height : corner.y;
    cv::rectangle(canvas_, tag, colour_of(class_index), cv::FILLED);
    cv::putText(canvas_, text, {tag.x + line_, tag.y + line_ + size.height}, font, 0.45 * zoom_,
                {0, 0, 0}, stroke, cv::LINE_AA);
    return tag.y + tag.height;
  }

 private:
  const Description& description_;
  cv::Mat canvas_;
  double zoom_;
  int line_;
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
