#include <gtest/gtest.h>

#include <random>
#include <set>

#include "decode/assignment.h"
#include "decode/decoder.h"

namespace edgewise {
namespace {

enum class Arrangement { planar, interleaved, in_planes };

/// A map with padding everywhere, which holds the highest numbers, and at an odd address.
struct StoredMap {
  StoredMap(Element element, const Shape& shape, Arrangement storage, bool by_channel) {
    const auto [items, channels, height, width] = shape.as<4>();
    const int64_t size = element_size(element);
    native = {element, shape, {}, 1};
    if (storage == Arrangement::planar) {
      native.strides = {0, (height + 1) * (width + 3) * size, (width + 3) * size, size};
    } else {
      const int64_t lanes = storage == Arrangement::in_planes ? 4 : channels + 2;
      native.strides = {0, size, (width + 1) * lanes * size, lanes * size};
      native.lanes = storage == Arrangement::in_planes ? lanes : 0;
      native.plane_stride = height * native.strides[2];
    }
    bytes.assign(1 + (channels + 4) * (height + 1) * (width + 3) * size, std::byte{0x7b});
    native.data = bytes.data() + 1;
    if (element <= Element::float16) return;
    native.scales.resize(by_channel ? channels : 1);
    for (size_t c = 0; c < native.scales.size(); ++c) {
      native.scales[c] = 0.1F + 0.01F * static_cast<float>(c);
    }
    native.zero_points = {element == Element::uint8 || element == Element::uint16 ? 130.0F : 3.0F};
  }

  NativeTensor native;
  std::vector<std::byte> bytes;
};

Detector detector_for(const Shape& head, bool has_objectness) {
  Detector detector;
  detector.classes = 6;
  detector.strides = {8};
  detector.box_coding = BoxCoding::exp;
  const int64_t per_anchor = 11;
  detector.grids = {{static_cast<int32_t>(head[2]),
                     static_cast<int32_t>(head[3]),
                     2,
                     {8, 8},
                     {},
                     {Strip::in_map(Role::box, 0, head, 0, per_anchor),
                      Strip::in_map(Role::classes, 0, head, 5, per_anchor)}}};
  if (has_objectness) {
    detector.grids[0].strips.push_back(Strip::in_map(Role::objectness, 0, head, 4, per_anchor));
  }
  return detector;
}

void expect_same_detections(const NativeTensor& native, const Tensor& dense, float threshold,
                            bool has_objectness) {
  const Detector detector = detector_for(native.shape, has_objectness);
  const DecodeOptions options{threshold, 1, 10'000};
  const auto expected = detect(detector, std::array{dense.view()}, Layout::nchw, options);
  ChipHeads heads;
  heads.set(0, native);
  const auto found = detect(detector, heads.views(), Layout::nhwc, options, {}, &heads);
  EXPECT_FALSE(expected.empty());
  EXPECT_EQ(mapped(found, &Detection::box), mapped(expected, &Detection::box));
  EXPECT_EQ(mapped(found, &Detection::score), mapped(expected, &Detection::score));
}

TEST(ChipHeads, GiveTheDetectionsOfTheirDenseValues) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const Shape shape{1, 22, 9, 37};
  Tensor values(Type::float32(shape));
  for (float& value : values.mutable_values<float>()) {
    value = std::clamp(std::normal_distribution<float>(-4, 2.2F)(random), -12.0F, 12.0F);
  }
  for (size_t element = 0; element < names(Element{}).size(); ++element) {
    for (const Arrangement storage :
         {Arrangement::planar, Arrangement::interleaved, Arrangement::in_planes}) {
      for (const bool varies : {false, true}) {
        SCOPED_TRACE(cat(static_cast<Element>(element), " ", static_cast<int>(storage)));
        const StoredMap map(static_cast<Element>(element), shape, storage, varies);
        map.native.check(std::ssize(map.bytes) - 1);
        map.native.write(values.values<float>().data());
        Tensor dense(values.type());
        map.native.read(dense.mutable_view().as<float>());
        for (int64_t i = 0; i < shape.product(); ++i) {
          ASSERT_NEAR(dense.values<float>()[i], values.values<float>()[i], 0.16);
        }
        for (const float threshold : {0.0F, 0.01F, 0.3F}) {
          expect_same_detections(map.native, dense, threshold, false);
        }
        expect_same_detections(map.native, dense, 0.02F, true);
      }
    }
  }
}

TEST(NativeTensor, RefusesWhatReachesBeyondItsMemory) {
  NativeTensor tensor = NativeTensor::dense(Element::int16, {1, 3, 4});
  tensor.check(24);
  EXPECT_THROW(tensor.check(23), Invalid);
  tensor.scales = {1, 2};
  EXPECT_THROW(tensor.check(24), Invalid);
  EXPECT_TRUE(tensor.with_shape({3, 1, 4, 1}));
  EXPECT_FALSE(tensor.with_shape({4, 3}));
}

TEST(NativeTensor, RoundsToTheNearestHalf) {
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float own = half_to_float(bits);
    ASSERT_EQ(Half::of(-own).bits, bits | 0x8000);
    ASSERT_EQ(Half::of((own + half_to_float(bits + 1)) / 2).bits, bits + bits % 2);
  }
  EXPECT_EQ(Half::of(1e9F).bits, 0x7bff);
}

double least_cost(std::span<const double> costs, int64_t columns, uint32_t taken, double limit) {
  if (costs.empty()) return 0;
  double least = least_cost(costs.subspan(columns), columns, taken, limit);
  for (int64_t column = 0; column < columns; ++column) {
    if ((taken >> column & 1) != 0) continue;
    least = std::min(least,
                     costs[column] - limit +
                         least_cost(costs.subspan(columns), columns, taken | 1 << column, limit));
  }
  return least;
}

TEST(Assignment, IsAsGoodAsTryingAll) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int64_t round = 0; round < 360; ++round) {
    const int64_t rows = round % 6;
    const int64_t columns = round / 6 % 6;
    std::vector<double> costs(rows * columns);
    for (double& cost : costs) cost = static_cast<double>(random() % 12) / 10;
    double total = 0;
    std::set<int64_t> taken;
    for (int64_t row = 0; const int64_t column : assign(costs, rows, columns, 0.75)) {
      EXPECT_TRUE(column < 0 || taken.insert(column).second);
      total += column < 0 ? 0 : costs[row * columns + column] - 0.75;
      ++row;
    }
    EXPECT_NEAR(total, least_cost(costs, columns, 0, 0.75), 1e-9);
  }
}

}  // namespace
}  // namespace edgewise
