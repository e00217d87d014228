#include "ir/ops/indexed.h"

namespace edgewise {
namespace {

// Both walks call `visit(in_data, in_list, count)` for each run of elements that an index names,
// with its offsets in the data and in the gathered tensor or the updates.

template <class Visit>
void for_each_element(const Shape& data, ConstView indices, int64_t axis, Visit visit) {
  Strides strides = dense_strides(data);
  const int64_t step = strides[axis];
  strides[axis] = 0;
  const int64_t count = indices.elements();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = checked_index(indices.as<int64_t>()[i], data[axis]);
    visit(offset_of(i, indices.shape(), strides) + position * step, i, 1);
  }
}

template <class Visit>
void for_each_slice(const Shape& data, ConstView indices, int64_t batch_axes, Visit visit) {
  const Shape& listed = indices.shape();
  const int64_t end = batch_axes + listed.back();
  const int64_t length = data.part(end, data.rank()).product();
  const int64_t per_batch = listed.part(batch_axes, listed.rank() - 1).product();
  const int64_t count = listed.part(0, listed.rank() - 1).product();
  const int64_t* index = indices.as<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    int64_t slice = i / per_batch;
    for (int64_t axis = batch_axes; axis < end; ++axis) {
      slice = slice * data[axis] + checked_index(*index++, data[axis]);
    }
    visit(slice * length, i * length, length);
  }
}

auto reading(ConstView data, View output) {
  const int64_t size = element_size(data.type().dtype);
  return [=](int64_t in_data, int64_t in_list, int64_t count) {
    std::copy_n(data.data() + in_data * size, count * size, output.data() + in_list * size);
  };
}

auto writing(ConstView updates, std::optional<Reduction> reduction, View output) {
  return [=](int64_t in_data, int64_t in_list, int64_t count) {
    with_element_type(output.type().dtype, [&]<class T>(T) {
      const T* from = updates.as<T>() + in_list;
      T* to = output.as<T>() + in_data;
      for (int64_t i = 0; i < count; ++i) {
        to[i] = reduction ? static_cast<T>(combined<T>(*reduction, to[i], from[i])) : from[i];
      }
    });
  };
}

void check_updates(Types in, const Type& gathered, std::optional<Reduction> reduction) {
  require_same_dtype(in[0], in[2]);
  require(in[2].shape == gathered.shape, "the updates have the shape ", in[2].shape,
          " where the indices need ", gathered.shape);
  require(reduction != Reduction::mean, "updates cannot be averaged");
  if (reduction) require_reducible(*reduction, in[0]);
}

}  // namespace

Type GatherElements::infer(Types in) const {
  const Shape& data = in[0].shape;
  const Shape& listed = in[1].shape;
  check_axis(axis, data);
  require_indices(in[1]);
  bool fits = listed.rank() == data.rank();
  for (int other = 0; fits && other < data.rank(); ++other) {
    fits = other == axis || listed[other] <= data[other];
  }
  require(fits, "indices of shape ", listed, " do not fit data of shape ", data);
  return in[0].with_shape(listed);
}

void GatherElements::evaluate(Inputs in, View output) const {
  for_each_element(in[0].shape(), in[1], axis, reading(in[0], output));
}

Type GatherSlices::infer(Types in) const {
  const Shape& data = in[0].shape;
  const Shape& listed = in[1].shape;
  require_indices(in[1]);
  require(batch_axes >= 0 && batch_axes < listed.rank() &&
              batch_axes + listed.back() <= data.rank() &&
              listed.part(0, batch_axes) == data.part(0, batch_axes),
          "indices of shape ", listed, " do not fit data of shape ", data);
  Shape shape = listed.part(0, listed.rank() - 1);
  for (const int64_t size : data.part(batch_axes + listed.back(), data.rank())) {
    shape.push_back(size);
  }
  return in[0].with_shape(shape);
}

void GatherSlices::evaluate(Inputs in, View output) const {
  for_each_slice(in[0].shape(), in[1], batch_axes, reading(in[0], output));
}

Type ScatterElements::infer(Types in) const {
  check_updates(in, GatherElements{axis}.infer(in), reduction);
  return in[0];
}

void ScatterElements::evaluate(Inputs in, View output) const {
  std::copy_n(in[0].data(), output.type().bytes(), output.data());
  for_each_element(in[0].shape(), in[1], axis, writing(in[2], reduction, output));
}

Type ScatterSlices::infer(Types in) const {
  check_updates(in, GatherSlices{}.infer(in), reduction);
  return in[0];
}

void ScatterSlices::evaluate(Inputs in, View output) const {
  std::copy_n(in[0].data(), output.type().bytes(), output.data());
  for_each_slice(in[0].shape(), in[1], 0, writing(in[2], reduction, output));
}

}  // namespace edgewise
