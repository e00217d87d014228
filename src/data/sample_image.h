#pragma once

#include <variant>

#include "data/frames.h"

namespace edgewise {

/// An image, or one frame of a camera, which becomes an image only if that is asked for.
class SampleImage {
 public:
  explicit SampleImage(Image image) : content_(std::move(image)) {}
  explicit SampleImage(Frames one) : content_(std::move(one)) {}

  Frame frame() const {
    const auto* image = std::get_if<Image>(&content_);
    return image != nullptr ? Frame(*image) : std::get<Frames>(content_).at(0);
  }
  ImageSize size() const { return frame().size(); }
  Image pixels() const {
    const auto* image = std::get_if<Image>(&content_);
    return image != nullptr ? *image : to_image(frame());
  }

 private:
  std::variant<Image, Frames> content_;
};

}  // namespace edgewise
