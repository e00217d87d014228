#include "kernels/pixel/yuv.h"

namespace edgewise {
namespace {

constexpr float grey = 128;
constexpr std::array<Pixel, 3> weights_by_standard{
    {luma_weights, {0.2126F, 0.7152F, 0.0722F}, {0.2627F, 0.678F, 0.0593F}}};

struct Swing {
  float black = 0;
  float luma = 1;
  float chroma = 1;
};

Swing swing_of(YuvRange range) {
  return range == YuvRange::full ? Swing{} : Swing{16, 219.0F / 255, 224.0F / 255};
}

}  // namespace

Pixel ColorMatrix::operator()(const Pixel& pixel) const {
  Pixel result{};
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = rows[i][0] * pixel[0] + rows[i][1] * pixel[1] + rows[i][2] * pixel[2] + rows[i][3];
  }
  return result;
}

ColorMatrix rgb_to_yuv(YuvRange range, YuvStandard standard) {
  const auto [red, green, blue] = weights_by_standard[static_cast<size_t>(standard)];
  const auto [black, luma, chroma] = swing_of(range);
  const float u = chroma / 2 / (1 - blue);
  const float v = chroma / 2 / (1 - red);
  return {{{{luma * red, luma * green, luma * blue, black},
            {-u * red, -u * green, u * (1 - blue), grey},
            {v * (1 - red), -v * green, -v * blue, grey}}}};
}

ColorMatrix yuv_to_rgb(YuvRange range, YuvStandard standard) {
  const auto [red, green, blue] = weights_by_standard[static_cast<size_t>(standard)];
  const auto [black, luma, chroma] = swing_of(range);
  const float u = 2 * (1 - blue) / chroma;
  const float v = 2 * (1 - red) / chroma;
  ColorMatrix matrix{{{{1 / luma, 0, v, 0},
                       {1 / luma, -u * blue / green, -v * red / green, 0},
                       {1 / luma, u, 0, 0}}}};
  for (auto& row : matrix.rows) row[3] = -row[0] * black - (row[1] + row[2]) * grey;
  return matrix;
}

}  // namespace edgewise
