#include "capi/heads.h"

#include <cmath>
#include <cstring>

#include "capi/boundary.h"
#include "capi/tensors.h"
#include "decode/decoder.h"

namespace edgewise::capi {
namespace {

struct Half {
  uint16_t bits = 0;
};

template <class Use>
void with_stored_type(ew_dtype dtype, Use use) {
  switch (dtype) {
    case EW_FLOAT32: return use(float{});
    case EW_FLOAT16: return use(Half{});
    case EW_UINT8: return use(uint8_t{});
    case EW_INT8: return use(int8_t{});
    case EW_UINT16: return use(uint16_t{});
    case EW_INT16: return use(int16_t{});
    case EW_INT32: return use(int32_t{});
    default: require_of_caller(false, "a head cannot have the type ", dtype_name(dtype));
  }
}

/// In bytes, for the wanted tensor's own axes. Throws an Error if the buffer does not hold them.
Strides checked_strides(const ew_head& given, const ew_tensor& wanted, int64_t element) {
  const Shape own(wanted.shape, wanted.shape + wanted.rank);
  require_of_caller(given.layout == EW_NCHW || given.layout == EW_NHWC, "the layout of `",
                    wanted.name, "` is ", int{given.layout});
  const Permutation order =
      own.rank() == 4 && given.layout == EW_NHWC ? nchw_to_nhwc() : identity_order(own.rank());
  const Shape shape = permute(own, order);
  Strides strides = dense_strides(shape);
  size_t needed = element;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = given.strides != nullptr ? given.strides[axis] : strides[axis] * element;
    require_of_caller(shape[axis] == 1 || (strides[axis] >= element && strides[axis] <= INT32_MAX),
                      "`", wanted.name, "` has a stride of ", strides[axis], " bytes");
    needed += (shape[axis] - 1) * strides[axis];
  }
  // Without strides, a larger buffer is another tensor, or is padded in a way that is not stated.
  if (given.size < needed || (given.size > needed && given.strides == nullptr)) {
    throw Error("buffer-mismatch"_code,
                cat("`", wanted.name, "` is ", needed, " bytes of ", dtype_name(given.dtype),
                    " in the shape ", shape, ", and the buffer is ", given.size, " bytes"),
                "give the heads in the model's order, with `strides` for one that is padded");
  }
  require_of_caller(given.data != nullptr, "the `data` of `", wanted.name, "` is null");
  return permute(strides, inverse(order));
}

void check_scales(const ew_head& given, const ew_tensor& wanted, int64_t channels) {
  require_of_caller(
      given.scales != nullptr && (given.scale_count == 1 || given.scale_count == size_t(channels)),
      "`", wanted.name, "` holds integers, so it needs 1 or ", channels, " scales, not ",
      given.scales != nullptr ? given.scale_count : 0);
}

template <class Stored>
void read_as(const ew_head& given, const ew_tensor& wanted, Tensor& values) {
  Strides strides = checked_strides(given, wanted, sizeof(Stored));
  if (wanted.rank == 4) strides = permute(strides, nchw_to_nhwc());
  const Shape& shape = values.shape();
  const int last = shape.rank() - 1;
  if (std::is_integral_v<Stored>) check_scales(given, wanted, shape[last]);
  const Shape rows = shape.part(0, last);
  float* to = values.mutable_view().as<float>();
  for (int64_t row = 0; row < rows.product(); ++row) {
    const char* from =
        static_cast<const char*>(given.data) + offset_of(row, rows, strides.part(0, last));
    for (int64_t channel = 0; channel < shape[last]; ++channel) {
      Stored stored{};
      std::memcpy(&stored, from + channel * strides[last], sizeof stored);
      if constexpr (std::is_integral_v<Stored>) {
        *to++ = (static_cast<float>(stored) - given.zero_point) *
                given.scales[given.scale_count == 1 ? 0 : channel];
      } else if constexpr (std::is_same_v<Stored, Half>) {
        *to++ = half_to_float(stored.bits);
      } else {
        *to++ = stored;
      }
    }
  }
}

}  // namespace

void read_head(const ew_head& given, const ew_tensor& wanted, Tensor& values) {
  with_stored_type(given.dtype,
                   [&]<class Stored>(Stored) { read_as<Stored>(given, wanted, values); });
  if (given.after_sigmoid == 0) return;
  // Neighbours are mostly equal, since a chip's scores have few levels and nearly all are 0.
  float probability = NAN;
  float logit = NAN;
  for (float& value : values.mutable_values<float>()) {
    if (value != probability) logit = logit_of(probability = value);
    value = logit;
  }
}

}  // namespace edgewise::capi
