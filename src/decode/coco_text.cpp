#include "decode/coco_text.h"

namespace edgewise {
namespace {

// Each character holds five bits of a signed number, and says whether more follow. From the fourth
// run on, the number is the difference from the run before last.
constexpr int64_t value_bits = 0x1f;
constexpr int64_t sign_bit = 0x10;
constexpr int64_t more_bit = 0x20;

}  // namespace

std::string to_coco_text(const Mask& mask) {
  const std::vector<int64_t> runs = mask.runs();
  std::string text;
  for (size_t i = 0; i < runs.size(); ++i) {
    int64_t rest = runs[i] - (i > 2 ? runs[i - 2] : 0);
    for (bool more = true; more;) {
      const int64_t bits = rest & value_bits;
      rest >>= 5;
      more = rest != ((bits & sign_bit) != 0 ? -1 : 0);
      text += static_cast<char>('0' + bits + (more ? more_bit : 0));
    }
  }
  return text;
}

Mask from_coco_text(std::string_view counts, ImageSize size) {
  std::vector<int64_t> runs;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : counts) {
    const int64_t bits = letter - '0';
    require(bits >= 0 && bits < 2 * more_bit && shift < 40, "a mask's `counts` are malformed");
    value |= (bits & value_bits) << shift;
    shift += 5;
    if ((bits & more_bit) != 0) continue;
    if ((bits & sign_bit) != 0) value -= int64_t{1} << shift;
    runs.push_back(value + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    value = shift = 0;
  }
  return {size, runs};
}

}  // namespace edgewise
