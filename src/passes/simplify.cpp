#include "passes/passes.h"
#include "passes/rules.h"

namespace edgewise {

Graph simplify(Graph graph) {
  using namespace rules;
  constexpr std::array layout{
      Rule{"fuse-shuffle", fuse_shuffle}, Rule{"merge-reshapes", merge_reshapes},
      Rule{"merge-slices", merge_slices}, Rule{"merge-transposes", merge_transposes},
      Rule{"fuse-focus", fuse_focus},     Rule{"sink-transpose", sink_transpose},
  };
  constexpr std::array fusion{
      Rule{"fuse-activation", fuse_activation},
      Rule{"drop-empty-mask", drop_empty_mask},
      Rule{"drop-softmax-guard", drop_softmax_guard},
      Rule{"fuse-layer-norm", fuse_layer_norm},
      Rule{"fuse-keras-layer-norm", fuse_keras_layer_norm},
      Rule{"transpose-as-reshape", transpose_as_reshape},
      Rule{"merge-reshapes", merge_reshapes},
  };
  // Last, because folding would take the first constant out of an activation that is still in
  // parts.
  constexpr std::array folding{
      Rule{"fold-affine-into-conv", fold_affine_into_conv},
      Rule{"fold-affine-into-layer-norm", fold_affine_into_layer_norm},
      Rule{"fold-scale-into-dense", fold_scale_into_dense},
      Rule{"fold-pad-into-conv", fold_pad_into_conv},
      Rule{"fold-channel-order-into-conv", fold_channel_order_into_conv},
      Rule{"fold-transpose-into-dense", fold_transpose_into_dense},
  };
  return rewrite(rewrite(rewrite(std::move(graph), layout), fusion), folding);
}

}  // namespace edgewise
