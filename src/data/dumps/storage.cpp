#include "data/dumps/storage.h"

#include <cmath>
#include <set>

#include "base/integers.h"
#include "data/arrays.h"

namespace edgewise {
namespace {

constexpr int64_t widest_alignment = 256;

std::vector<Permutation> orders_for(int rank) {
  std::vector orders{identity_order(rank)};
  if (rank == 3) orders.push_back({0, 2, 1});
  if (rank == 4) orders.insert(orders.end(), {nchw_to_nhwc(), nhwc_to_nchw()});
  return orders;
}

std::set<int64_t> aligned(int64_t size) {
  std::set<int64_t> sizes;
  for (int64_t unit = 1; unit <= widest_alignment; unit *= 2) sizes.insert(round_up(size, unit));
  return sizes;
}

/// Calls `visit` with the place of each element of `shape`, in order.
template <class Visit>
void for_each_place(const Shape& shape, const Strides& strides, Visit visit) {
  const int last = shape.rank() - 1;
  const Shape outer = shape.part(0, last);
  for (int64_t row = 0; row < outer.product(); ++row) {
    const int64_t first = offset_of(row, outer, strides.part(0, last));
    for (int64_t i = 0; i < shape[last]; ++i) visit(first + i * strides[last]);
  }
}

}  // namespace

Tensor Storage::unpack(const Tensor& stored, const Shape& own) const {
  Tensor result(Type::float32(own));
  const float* from = stored.view().as<float>();
  float* to = result.mutable_view().as<float>();
  for_each_place(own, permute(dense_strides(shape), inverse(order)),
                 [&](int64_t at) { *to++ = from[at]; });
  return result;
}

bool Storage::has_blank_padding(const Tensor& stored, const Shape& own) const {
  const std::span<const float> values = stored.values<float>();
  std::vector<bool> used(values.size());
  for_each_place(permute(own, order), dense_strides(shape), [&](int64_t at) { used[at] = true; });
  for (size_t at = 0; at < values.size(); ++at) {
    if (!used[at] && values[at] != values.back()) return false;
  }
  return true;
}

std::string Storage::text() const {
  std::string turn = order == identity_order(order.rank()) ? "as it is" : "transposed";
  if (order == identity_order(4)) turn = "NCHW";
  if (order == nchw_to_nhwc()) turn = "NHWC";
  return is_padded ? cat(turn, ", padded to ", shape) : turn;
}

std::vector<Storage> storages_for(const Shape& own, const Shape& found) {
  if (own.rank() == 0 || own.product() == 0) return {};
  const Shape given = squeezed(found);
  std::vector<Storage> all;
  std::vector<Permutation> seen;
  for (const Permutation& order : orders_for(own.rank())) {
    // Moving an axis of size 1 changes nothing, unless it is then padded.
    Permutation long_axes;
    for (const int64_t axis : order) {
      if (own[axis] > 1) long_axes.push_back(axis);
    }
    const bool is_new = !contains(seen, long_axes);
    seen.push_back(long_axes);
    const Shape plain = permute(own, order);
    const int last = plain.rank() - 1;
    const int before = std::max(last - 1, 0);
    for (const int64_t rows : plain.rank() > 2 ? aligned(plain[before]) : std::set{plain[before]}) {
      for (const int64_t columns : aligned(plain[last])) {
        Shape shape = plain;
        shape[before] = rows;
        shape[last] = columns;
        const bool fits =
            found.rank() <= 1 ? shape.product() == found.product() : squeezed(shape) == given;
        if (fits && (is_new || shape != plain)) all.push_back({order, shape, shape != plain});
      }
    }
  }
  return all;
}

double roughness(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const std::span<const float> values = tensor.values<float>();
  const Strides strides = dense_strides(shape);
  std::vector steps{strides[std::max_element(shape.begin(), shape.end()) - shape.begin()]};
  if (shape.rank() == 4) steps = {strides[2], strides[3]};
  const int64_t count = tensor.elements();
  constexpr int64_t scatter = 2654435761;
  double near = 0;
  double far = 0;
  for (int64_t at = 0; at < count; ++at) {
    near += std::abs(double{values[at]} - values[(at + steps[at % steps.size()]) % count]);
    far += std::abs(double{values[at]} - values[(at + 1) * scatter % count]);
  }
  return far > 0 && std::isfinite(near / far) ? near / far : 1;
}

}  // namespace edgewise
