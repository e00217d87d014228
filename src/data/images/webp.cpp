#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "data/images/decoders.h"

namespace edgewise::images {

Image decode_webp(std::string_view bytes) {
  const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> file(WebPDemux(&data),
                                                                  WebPDemuxDelete);
  WebPIterator frame{};
  require(file && WebPDemuxGetFrame(file.get(), 1, &frame) != 0, "it is cut off or corrupt");
  Image image = blank_image(checked_size(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH),
                                         WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT)));
  // An animation's first frame may cover only part of the canvas.
  const std::span target =
      std::span(image.rgb).subspan(3 * (frame.y_offset * image.width + frame.x_offset));
  require(WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, target.data(), target.size(),
                            static_cast<int>(3 * image.width)) != nullptr,
          "its pixels are corrupt");
  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) == 0) return image;
  return upright(std::move(image), orientation_in({reinterpret_cast<const char*>(exif.chunk.bytes),
                                                   exif.chunk.size}));
}

}  // namespace edgewise::images
