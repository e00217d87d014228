#include "compile/reshape_order.h"

#include <vector>

#include "tensor/memory_order.h"

namespace edgewise {
namespace {

/// Axes of size 1 can be stored anywhere; they go first.
Permutation unit_axes(const Shape& shape) {
  Permutation axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

/// Adjacent input axes that hold the same elements as some adjacent output axes.
struct Group {
  PerAxis from;
  PerAxis to;
};

std::vector<Group> matching_groups(const Shape& from, const Shape& to) {
  const PerAxis from_axes = long_axes(from, identity_order(from.rank()));
  const PerAxis to_axes = long_axes(to, identity_order(to.rank()));
  std::vector<Group> groups;
  int64_t from_size = 1;
  int64_t to_size = 1;
  for (int i = 0, j = 0; i < from_axes.rank() || j < to_axes.rank();) {
    if (from_size == to_size) groups.emplace_back();
    if (from_size <= to_size) {
      from_size *= from[from_axes[i]];
      groups.back().from.push_back(from_axes[i++]);
    } else {
      to_size *= to[to_axes[j]];
      groups.back().to.push_back(to_axes[j++]);
    }
  }
  return groups;
}

}  // namespace

ReshapeOrders reshape_orders(const Shape& from, const Permutation& current, const Shape& to) {
  if (from.product() == 0) return {current, identity_order(to.rank())};
  std::vector<Group> groups = matching_groups(from, to);
  const Permutation position = inverse(current);
  std::sort(groups.begin(), groups.end(), [&](const Group& a, const Group& b) {
    return position[a.from[0]] < position[b.from[0]];
  });
  ReshapeOrders orders{unit_axes(from), unit_axes(to)};
  for (const Group& group : groups) {
    for (const int64_t axis : group.from) orders.before.push_back(axis);
    for (const int64_t axis : group.to) orders.after.push_back(axis);
  }
  return orders;
}

}  // namespace edgewise
