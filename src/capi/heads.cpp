#include "capi/heads.h"

#include "capi/boundary.h"
#include "capi/tensors.h"

namespace edgewise::capi {
namespace {

Element element_for(ew_dtype dtype) {
  const std::optional<Element> element = enum_named<Element>(dtype_name(dtype));
  require_of_caller(element && element != Element::int64, "a head cannot have the type ",
                    dtype_name(dtype));
  return *element;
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

}  // namespace

NativeTensor native_head(const ew_head& given, const ew_tensor& wanted) {
  NativeTensor head{element_for(given.dtype), {wanted.shape, wanted.shape + wanted.rank}};
  head.strides = checked_strides(given, wanted, element_size(head.element));
  head.channel_axis = wanted.rank == 4 ? 1 : wanted.rank - 1;
  if (head.element > Element::float16) {
    check_scales(given, wanted, head.shape[head.channel_axis]);
    head.scales.assign(given.scales, given.scales + given.scale_count);
    head.zero_points = {given.zero_point};
  }
  if (given.after_sigmoid != 0) head.applied = Applied::sigmoid;
  head.data = static_cast<std::byte*>(const_cast<void*>(given.data));
  return head;
}

}  // namespace edgewise::capi
