#include "data/bmp.h"

#include <bit>
#include <cstring>

#include "base/integers.h"
#include "data/blank_picture.h"

namespace edgewise {
namespace {

enum class Compression : uint8_t { none, runs8, runs4, bit_fields, alpha_bit_fields = 6 };

class BmpReader {
 public:
  explicit BmpReader(std::string_view bytes)
      : bytes_(bytes), pixels_(number(10, 4)), header_(number(14, 4)) {
    const bool is_old = header_ == 12;
    require(is_old || header_ >= 40, "its header is of no known kind");
    const int64_t width = is_old ? number(18, 2) : static_cast<int32_t>(number(18, 4));
    const int64_t height = is_old ? number(20, 2) : static_cast<int32_t>(number(22, 4));
    bits_ = number(is_old ? 24 : 28, 2);
    compression_ = static_cast<Compression>(is_old ? 0 : number(30, 1));
    top_down_ = height < 0;
    require(bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32), "it has ", bits_,
            " bits a pixel");
    // A run of two bytes gives at most 255 pixels.
    require(width > 0 && height != 0 && width <= 128 * std::ssize(bytes) / std::abs(height),
            "it claims a size of ", width, "x", height);
    picture_ = blank_picture(width, std::abs(height), 3);
  }

  Picture read() && {
    using enum Compression;
    if (compression_ == runs8 || compression_ == runs4) {
      read_runs(compression_ == runs8 ? 8 : 4);
      return std::move(picture_);
    }
    if (bits_ == 16) masks_ = {0x7c00, 0x3e0, 0x1f};
    if (compression_ == bit_fields || compression_ == alpha_bit_fields) {
      masks_ = {number(54, 4), number(58, 4), number(62, 4)};
    } else {
      require(compression_ == none, "its compression is of no known kind");
    }
    const int64_t pitch = round_up(picture_.width * bits_, 32) / 8;
    for (int64_t y = 0; y < picture_.height; ++y) {
      for (int64_t x = 0; x < picture_.width; ++x) paint(x, y, item(pixels_ + y * pitch, x, bits_));
    }
    return std::move(picture_);
  }

 private:
  uint32_t number(int64_t at, int64_t size) const {
    require(at + size <= std::ssize(bytes_), "it is cut off");
    uint32_t value = 0;
    std::memcpy(&value, &bytes_[at], size);
    return value;
  }

  /// Of a row of values that have `bits` each.
  uint32_t item(int64_t row, int64_t index, int64_t bits) const {
    const uint32_t value = number(row + index * bits / 8, ceil_div(bits, 8));
    return bits >= 8 ? value : (value >> (8 - bits - index * bits % 8)) & ((1U << bits) - 1);
  }

  void paint(int64_t x, int64_t y, uint32_t value) {
    if (x >= picture_.width || y >= picture_.height) return;
    if (bits_ <= 8) value = number(14 + header_ + int64_t{value} * (header_ == 12 ? 3 : 4), 3);
    const int64_t row = top_down_ ? y : picture_.height - 1 - y;
    for (int c = 0; c < 3; ++c) {
      const uint64_t level = masks_[c] == 0 ? 0 : uint64_t{value & masks_[c]} * 255 / masks_[c];
      picture_.rgb[3 * (row * picture_.width + x) + c] = static_cast<uint8_t>(level);
    }
  }

  void read_runs(int64_t bits) {
    int64_t x = 0;
    int64_t y = 0;
    for (int64_t at = pixels_; y < picture_.height; at += 2) {
      const int64_t count = number(at, 1);
      const int64_t code = number(at + 1, 1);
      if (count > 0) {
        for (int64_t i = 0; i < count; ++i) paint(x++, y, item(at + 1, i % (8 / bits), bits));
      } else if (code == 0) {
        x = 0;
        ++y;
      } else if (code == 1) {
        return;
      } else if (code == 2) {
        at += 2;
        x += number(at, 1);
        y += number(at + 1, 1);
      } else {
        for (int64_t i = 0; i < code; ++i) paint(x++, y, item(at + 2, i, bits));
        at += round_up(code * bits, 16) / 8;
      }
    }
  }

  std::string_view bytes_;
  int64_t pixels_;
  int64_t header_;
  uint32_t bits_ = 0;
  Compression compression_ = Compression::none;
  bool top_down_ = false;
  std::array<uint32_t, 3> masks_{0xff0000, 0xff00, 0xff};
  Picture picture_;
};

}  // namespace

Picture decode_bmp(std::string_view bytes) { return BmpReader(bytes).read(); }

}  // namespace edgewise
