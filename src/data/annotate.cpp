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

}  // namespace

void annotate(Picture& picture, std::span<const Annotation> annotations) {
  cv::Mat canvas(static_cast<int>(picture.height), static_cast<int>(picture.width), CV_8UC3,
                 picture.rgb.data());
  const double zoom = std::max(std::max(canvas.rows, canvas.cols) / 640.0, 0.8);
  const int line = cvRound(2 * zoom);
  const int stroke = cvRound(zoom);
  const double font_size = 0.45 * zoom;
  constexpr int font = cv::FONT_HERSHEY_SIMPLEX;

  for (int index = static_cast<int>(annotations.size()); index-- > 0;) {
    const auto& [caption, class_index, box] = annotations[index];
    int descent = 0;
    const cv::Size text = cv::getTextSize(caption, font, font_size, stroke, &descent);
    cv::Rect tag(0, 0, text.width + 2 * line, text.height + descent + 2 * line);
    tag.y = index * tag.height;
    if (box) {
      const cv::Point corner(cvRound((*box)[0]), cvRound((*box)[1]));
      cv::rectangle(canvas, corner, {cvRound((*box)[2]), cvRound((*box)[3])},
                    colour_of(class_index), line);
      tag.x = std::max(0, std::min(corner.x - line / 2, canvas.cols - tag.width));
      tag.y = corner.y >= tag.height ? corner.y - tag.height : corner.y;
    }
    cv::rectangle(canvas, tag, colour_of(class_index), cv::FILLED);
    cv::putText(canvas, caption, {tag.x + line, tag.y + line + text.height}, font, font_size,
                {0, 0, 0}, stroke, cv::LINE_AA);
  }
}

}  // namespace edgewise
