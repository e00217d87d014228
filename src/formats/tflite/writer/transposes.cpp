#include "formats/tflite/writer/transposes.h"

#include <deque>
#include <set>

namespace edgewise::tflite_format {
namespace {

constexpr int64_t longest_axis = 65536;

using Axes = std::vector<int64_t>;

struct Path {
  Axes axes;  ///< Of the source, in the order that the turns leave them in.
  std::vector<Turn> turns;
};

/// Every way on: the axes are cut into three runs, which then change places.
std::vector<Path> continuations(const Path& path, const Shape& shape) {
  std::vector<Path> all;
  const Axes& axes = path.axes;
  for (auto first = axes.begin(); first != axes.end(); ++first) {
    for (auto second = first + 1; second < axes.end(); ++second) {
      const std::array<Permutation, 3> runs{
          {{axes.begin(), first}, {first, second}, {second, axes.end()}}};
      Shape sizes;
      for (const Permutation& run : runs) sizes.push_back(permute(shape, run).product());
      if (!suits_npu({sizes, {}})) continue;
      for (std::array<int64_t, 3> order{0, 1, 2};
           std::next_permutation(order.begin(), order.end());) {
        Path& next = all.emplace_back(Path{{}, path.turns});
        next.turns.push_back({sizes, {order.begin(), order.end()}});
        for (const int64_t run : order) {
          next.axes.insert(next.axes.end(), runs[run].begin(), runs[run].end());
        }
      }
    }
  }
  return all;
}

}  // namespace

Turn fewest_axes(const Shape& shape, const Permutation& order) {
  PerAxis firsts;
  Shape sizes;
  int64_t last = max_rank;
  for (const int64_t axis : order) {
    if (shape[axis] == 1) continue;
    if (axis > last && shape.part(last + 1, axis).product() == 1) {
      sizes[sizes.rank() - 1] *= shape[axis];
    } else {
      firsts.push_back(axis);
      sizes.push_back(shape[axis]);
    }
    last = axis;
  }
  Permutation merged;
  for (const int64_t first : firsts) {
    merged.push_back(std::ranges::count_if(firsts, [&](int64_t a) { return a < first; }));
  }
  return {permute(sizes, inverse(merged)), merged};
}

bool suits_npu(const Turn& turn) {
  Axes sizes(turn.shape.begin(), turn.shape.end());
  std::sort(sizes.rbegin(), sizes.rend());
  const int rank = turn.shape.rank();
  const bool is_one_map = rank <= 3 || (rank == 4 && turn.shape[0] == 1 && turn.order[0] == 0);
  return Shape(sizes.begin(), sizes.begin() + (is_one_map ? 1 : rank - 2)).product() <=
         longest_axis;
}

std::vector<Turn> in_small_turns(const Shape& shape, const Permutation& order) {
  Axes wanted;
  std::copy_if(order.begin(), order.end(), std::back_inserter(wanted),
               [&](int64_t axis) { return shape[axis] > 1; });
  Axes start = wanted;
  std::sort(start.begin(), start.end());
  std::set<Axes> seen{start};
  for (std::deque<Path> paths{{start, {}}}; !paths.empty(); paths.pop_front()) {
    for (Path& next : continuations(paths.front(), shape)) {
      if (next.axes == wanted) return next.turns;
      if (seen.insert(next.axes).second) paths.push_back(std::move(next));
    }
  }
  return {};
}

}  // namespace edgewise::tflite_format
