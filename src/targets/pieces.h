#pragma once

#include "drivers/device_io.h"
#include "ir/model.h"

namespace edgewise {

/// One segment as a model of its own, for one item. Its ports are named as the tensors that cross.
struct Piece {
  std::string stem;  ///< `npu_0`, `host_1`: what its files' names start with.
  Segment segment;
  Model model;
  std::string file;  ///< Within the bundle, once it is written.
  /// For an NPU piece. At first it says what the file does, with a `image` for each input that
  /// could be fed with pixels; `Vendor::pack` makes it say what the chip does.
  DeviceIo device_io;
  /// For an NPU piece, where its inputs start among the outputs of `Chain::feed`. Null if an
  /// operator with no definition comes before it.
  std::optional<size_t> first_feed;
  std::vector<ValueId> origins = {};  ///< For each computed value, that of the whole graph.
  std::optional<std::string> runtime_file = {};  ///< Its twin for our runtime.
};

/// A model in the pieces that run one after another.
struct Chain {
  std::vector<Piece> pieces;
  std::vector<std::string> heads;  ///< The names of the tensors that decoders read.
  std::vector<Shape> head_shapes;
  Graph feed;  ///< From the model's inputs to those of the NPU pieces, for all items.
};

/// `Piece::origins` count the values of the pruned graph.
Chain split_into_pieces(Model model);

/// A model with no layers, from which a board gets the preprocessing, the decoder and the labels.
/// After the source's inputs it takes the heads or scores, and it gives those back.
Model decoder_of(const Description& description, const Chain& chain);

}  // namespace edgewise
