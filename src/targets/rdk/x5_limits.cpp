#include "targets/rdk/limits.h"

namespace edgewise::rdk {

Limits x5_operator_limits() {
  return {
      {"operator",
       Effect::cpu,
       "the operator is one that the BPU has",
       documented,
       no_operators({"softmax", "layer_norm", "min_reduce", "product_reduce", "select", "compare",
                     "cast", "modulo", "remainder", "gather_slices", "sum_scan", "minimum"}),
       {Cure::decompose}},
      {"conv-volume",
       Effect::cpu,
       "a filter has at most 32767 weights",
       probed,
       on<Conv>([](const Conv& conv, const Site& site) {
         return unless(conv.window.taps() * depth(site) <= 32767, "it has ",
                       conv.window.taps() * depth(site));
       }),
       {Cure::split_channels, Cure::split_kernel}},
      {"conv-dilated-stride",
       Effect::cpu,
       "a dilated convolution has stride 1",
       probed,
       on<Conv>([](const Conv& conv, const Site&) {
         return unless(largest(conv.window, &Slide::dilation) == 1 ||
                           largest(conv.window, &Slide::stride) == 1,
                       "its stride is ", sides(conv.window, &Slide::stride));
       }),
       {Cure::fill_dilation, Cure::stride_afterwards}},
      {"pool-kernel",
       Effect::cpu,
       "a pool's sides are at most 256",
       documented,
       on<Pool>([](const Pool& pool, const Site&) {
         return unless(largest(pool.window, &Slide::kernel) <= 256, "its kernel is ",
                       sides(pool.window, &Slide::kernel));
       }),
       {Cure::chain_pools}},
      {"pad-mode",
       Effect::cpu,
       "padding is constant",
       documented,
       on<Pad>([](const Pad& pad, const Site&) {
         return unless(pad.mode == Padding::constant, "its mode is ", pad.mode);
       }),
       {Cure::as_slices}},
      {"shuffle-block",
       Effect::cpu,
       "a block of pixels is 2x2",
       documented,
       on<Shuffle>([](const Shuffle& shuffle, const Site&) {
         return unless(shuffle.function == Shuffling::channel_shuffle || shuffle.factor == 2,
                       "its side is ", shuffle.factor);
       }),
       {Cure::as_transposes}},
  };
}

Limits x5_limits() { return joined({hb_mapper_limits(), x5_operator_limits()}); }

}  // namespace edgewise::rdk
