#include <numeric>

#include "kernels/strided.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::Picks;

/// Shuffles, and images' planes, repeat a short pattern of single elements. That is tabulated for
/// one block of the output, as byte shuffles of the input.
class PickStep : public Step {
 public:
  /// The walk is in bytes, and reads from `first` on.
  PickStep(const kernels::KernelSet& kernels, kernels::Walk walk, int64_t first)
      : kernels_(kernels), first_(first) {
    constexpr int64_t least_block = 64;
    int axis = walk.shape.rank() - 1;
    while (axis > 0 && walk.second[axis - 1] < least_block) --axis;
    const int64_t inner = walk.second[axis];
    const int64_t whole = Picks::size / std::gcd(Picks::size, inner);
    items_ = std::min(walk.shape[axis], round_up(ceil_div(least_block, inner), whole));
    rows_ = {walk.shape.part(0, axis + 1), walk.first.part(0, axis + 1),
             walk.second.part(0, axis + 1)};
    std::vector<int64_t> sources(items_ * inner);
    for (int64_t byte = 0; byte < std::ssize(sources); ++byte) {
      for (int own = axis; own < walk.shape.rank(); ++own) {
        sources[byte] += byte / walk.second[own] % walk.shape[own] * walk.first[own];
      }
    }
    const auto [lowest, highest] = std::ranges::minmax(sources);
    if (std::ssize(sources) < Picks::size || highest - lowest < Picks::size - 1) return;
    while (!tabulate(sources, highest - (Picks::size - 1))) ++pieces_;
  }

  /// For 16 bytes; 0 if the tensor is too small.
  int64_t pieces() const { return pieces_; }

  std::string_view kernel() const override { return "pick"; }

  void run(const Call& call) const override {
    const int64_t blocks = rows_.row_length() / items_;
    call.share(rows_.rows() * blocks, call.output.elements(), [&](int64_t begin, int64_t end) {
      rows_.for_each_row(begin / blocks, ceil_div(end, blocks),
                         [&](int64_t row, int64_t from, int64_t to) {
                           const int64_t own = std::max<int64_t>(begin - row * blocks, 0);
                           const int64_t last = std::min(end - row * blocks, blocks);
                           move(call, from, to, own * items_, last - own);
                           if (last == blocks && blocks * items_ < rows_.row_length()) {
                             move(call, from, to, rows_.row_length() - items_, 1);
                           }
                         });
    });
  }

 private:
  void move(const Call& call, int64_t from, int64_t to, int64_t item, int64_t blocks) const {
    const int64_t from_step = rows_.first.back();
    const int64_t to_step = rows_.second.back();
    kernels_.pick(
        {windows_.data(), masks_.data(), pieces_},
        {call.inputs[0].data() + first_ + from + item * from_step, items_ * from_step,
         call.output.data() + to + item * to_step, items_ * to_step, blocks, items_ * to_step});
  }

  /// Whether so many pieces suffice. Each window starts at the lowest byte that is still wanted.
  bool tabulate(std::span<const int64_t> sources, int64_t last_window) {
    constexpr int64_t taken = INT64_MAX;
    windows_.clear();
    masks_.clear();
    for (int64_t at = 0; at < std::ssize(sources); at += Picks::size) {
      std::array<int64_t, Picks::size> wanted{};
      std::copy_n(&sources[std::min(at, std::ssize(sources) - Picks::size)], Picks::size,
                  wanted.begin());
      for (int64_t piece = 0; piece < pieces_; ++piece) {
        const int64_t window =
            windows_.emplace_back(std::min(std::ranges::min(wanted), last_window));
        for (int64_t& byte : wanted) {
          const bool is_inside = byte < window + Picks::size;
          masks_.push_back(is_inside ? static_cast<uint8_t>(std::exchange(byte, taken) - window)
                                     : 0x80);
        }
      }
      if (std::ranges::min(wanted) != taken) return false;
    }
    return true;
  }

  const kernels::KernelSet& kernels_;
  int64_t first_;
  kernels::Walk rows_;  ///< A block has `items_` of its last axis.
  int64_t items_ = 0;
  int64_t pieces_ = 0;
  std::vector<int64_t> windows_;
  std::vector<uint8_t> masks_;
};

}  // namespace

std::unique_ptr<Step> make_pick_step(const Site& site) {
  const Shape& shape = site.output().shape;
  const int64_t size = element_size(site.output().dtype);
  Strides strides = dense_strides(site.input(0).shape);
  int64_t first = 0;
  if (const auto* slice = site.node.as<Slice>()) {
    first = slice->walk(strides);
  } else {
    strides = permute(strides, site.node.as<Transpose>()->order);
  }
  kernels::Walk walk = kernels::Walk::merged(shape, strides, dense_strides(shape));
  // Long rows and whole squares have faster ways.
  const auto along = std::ranges::find(walk.first, 1) - walk.first.begin();
  const int64_t last = walk.shape.rank() - 1;
  const int64_t run = along <= last ? size * std::min(walk.shape[along], walk.shape[last]) : 0;
  if (shape.product() == 0 || run >= (along == last ? 2 : 1) * Picks::size ||
      last + 1 == max_rank) {
    return nullptr;
  }
  for (Strides* own : {&walk.first, &walk.second}) {
    for (int64_t i = 0; i <= last; ++i) (*own)[i] *= size;
    own->push_back(1);
  }
  walk.shape.push_back(size);
  auto step = std::make_unique<PickStep>(site.kernels, walk, first * size);
  if (step->pieces() == 0 || step->pieces() * size > Picks::size) return nullptr;
  return step;
}

}  // namespace edgewise::runtime
