#pragma once

#include <variant>

#include "data/frames.h"

namespace edgewise {

/// A picture, or one frame of a camera, which becomes a picture only if that is asked for.
class Image {
 public:
  explicit Image(Picture picture) : content_(std::move(picture)) {}
  explicit Image(Frames one) : content_(std::move(one)) {}

  Frame frame() const {
    const auto* picture = std::get_if<Picture>(&content_);
    return picture != nullptr ? Frame(*picture) : std::get<Frames>(content_).at(0);
  }
  PictureSize size() const { return frame().size(); }
  Picture pixels() const {
    const auto* picture = std::get_if<Picture>(&content_);
    return picture != nullptr ? *picture : to_picture(frame());
  }

 private:
  std::variant<Picture, Frames> content_;
};

}  // namespace edgewise
