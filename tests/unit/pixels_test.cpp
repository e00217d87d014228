#include <random>

#include "ir/emulator.h"
#include "kernels/pixel/frame_reader.h"
#include "support.h"

namespace edgewise {
namespace {

// tests/cli/test_camera.py holds one set against OpenCV.
TEST(Pixels, EveryInstructionSetGivesTheSameBits) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](size_t end) { return static_cast<int32_t>(random() % end); };
    Camera camera{static_cast<PixelFormat>(below(names(PixelFormat{}).size())),
                  static_cast<YuvRange>(below(2)), Layout::nhwc,
                  2 + 2 * below(seed % 2 == 0 ? 40 : 300), 2 + 2 * below(9)};
    if (camera.may_be_planar()) camera.layout = static_cast<Layout>(below(2));
    std::string bytes(camera.frame_bytes(), '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());

    Preprocessing preprocessing{
        static_cast<Color>(below(3)), {100}, {57.5F}, static_cast<Fit>(below(3))};
    preprocessing.antialias = below(3) == 0;
    const bool same_size = below(4) == 0;
    const Shape planar{1, preprocessing.channels(), same_size ? camera.height : 4 + below(12),
                       same_size ? camera.width : 4 + below(seed % 4 < 2 ? 70 : 300)};
    const auto layout = static_cast<Layout>(below(2));
    const Port port{"x", layout == Layout::nchw ? planar : permute(planar, nchw_to_nhwc()),
                    "float32", layout, preprocessing};
    const Frame frame(camera, bytes);
    const Tensor expected =
        FrameReader(port, DType::float32, *kernels::supported_kernels().back()).read(frame);
    for (const kernels::KernelSet* set : tested_kernels()) {
      ASSERT_TRUE(FrameReader(port, DType::float32, *set).read(frame).bytes() == expected.bytes())
          << set->name << ", seed " << seed;
    }
    const Type levels{DType::uint8, port.shape,
                      seed % 3 == 0 ? Quantization{{1 / 57.5F}, 100} : Quantization{{0.015F}, 90}};
    const Tensor quantized = stored_as(expected, levels);
    for (const kernels::KernelSet* set : tested_kernels()) {
      ASSERT_TRUE(FrameReader(port, levels, *set).read(frame).bytes() == quantized.bytes())
          << set->name << ", seed " << seed;
    }
    Port plain = port;
    plain.preprocessing->mean = {0};
    plain.preprocessing->deviation = {1};
    const Tensor pixels = preprocess(frame, plain).converted(DType::uint8);
    const std::string other(size_t{3} * 7 * 30, '\xff');
    for (const kernels::KernelSet* set : tested_kernels()) {
      FrameReader reader(plain, DType::uint8, *set);
      for (const Frame& earlier : {frame, Frame(Camera().sized(7, 30), other)}) {
        reader.read(earlier);
        ASSERT_TRUE(reader.read(frame).bytes() == pixels.bytes()) << set->name << ", seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace edgewise
