#include "runtime/steps/copies.h"

// Steps that carry rows of bytes: as they are, or through a table.

namespace edgewise::runtime {
namespace {

Stretch along(const Type& whole, int64_t axis, int64_t start, int64_t count) {
  const auto [outer, size, inner] = AroundAxis(whole.shape, axis);
  const int64_t bytes = inner * element_size(whole.dtype);
  return {outer, start * bytes, count * bytes, size * bytes, axis == whole.shape.rank() - 1};
}

template <class Carry>
void share_rows(const Call& call, kernels::Rows rows, Carry carry) {
  if (rows.count == 1 || (rows.from_pitch == rows.length && rows.to_pitch == rows.length)) {
    const int64_t total = rows.count * rows.length;
    return call.share(total, total, [&](int64_t begin, int64_t end) {
      carry({rows.from + begin, 0, rows.to + begin, 0, 1, end - begin});
    });
  }
  call.share(rows.count, rows.count * rows.length, [&](int64_t begin, int64_t end) {
    carry({rows.from + begin * rows.from_pitch, rows.from_pitch, rows.to + begin * rows.to_pitch,
           rows.to_pitch, end - begin, rows.length});
  });
}

/// A Concat, or a Slice that is a stretch.
class CopyStep : public Step {
 public:
  explicit CopyStep(const Site& site) : kernels_(site.kernels) {
    const auto pitch = [&](const Stretch& stretch, ValueId id, int64_t dense) {
      return stretch.of_last_axis ? site.pitch(id) : dense;
    };
    const Node& node = site.node;
    if (const std::optional<Stretch> part = stretch_of(site.graph, node)) {
      pieces_.push_back({part->offset, 0, pitch(*part, node.inputs[0], part->whole_length),
                         pitch(*part, node.output, part->length), part->rows, part->length});
      return;
    }
    for (const Stretch& part : parts_of(site.graph, node)) {
      pieces_.push_back({0, part.offset, pitch(part, node.inputs[pieces_.size()], part.length),
                         pitch(part, node.output, part.whole_length), part.rows, part.length});
    }
  }

  std::string_view kernel() const override { return "copy"; }

  void run(const Call& call) const override {
    for (size_t index = 0; index < pieces_.size(); ++index) {
      const Piece& piece = pieces_[index];
      const std::byte* from = call.inputs[index].data() + piece.from_offset;
      std::byte* to = call.output.data() + piece.to_offset;
      if (from == to || piece.length == 0) continue;  // It was made where it belongs.
      share_rows(call, {from, piece.from_pitch, to, piece.to_pitch, piece.rows, piece.length},
                 [&](const kernels::Rows& rows) { copy(rows); });
    }
  }

 private:
  /// A shuffle's channels come one by one.
  void copy(const kernels::Rows& rows) const {
    const int64_t size = rows.length;
    if ((size != 1 && size != 2 && size != 4) || rows.from_pitch % size != 0 ||
        rows.to_pitch % size != 0) {
      return kernels_.copy(rows);
    }
    kernels::copy_strided({rows.count}, size, rows.from, {rows.from_pitch / size}, rows.to,
                          {rows.to_pitch / size});
  }

  struct Piece {
    int64_t from_offset;
    int64_t to_offset;
    int64_t from_pitch;
    int64_t to_pitch;
    int64_t rows;
    int64_t length;
  };

  const kernels::KernelSet& kernels_;
  std::vector<Piece> pieces_;
};

/// Constant padding along one axis, as of the channels of a residual.
class PadStep : public Step {
 public:
  PadStep(const Site& site, int axis)
      : kernels_(site.kernels),
        inside_(along(site.output(), axis, site.node.as<Pad>()->before[axis],
                      site.input(0).shape[axis])),
        border_(site.output().with_shape(
            {(inside_.whole_length - inside_.length) / element_size(site.output().dtype)})) {
    const Pad all_border{border_.shape(), {0}, Padding::constant, site.node.as<Pad>()->value};
    all_border.evaluate(std::array{Tensor(site.output().with_shape({0})).view()},
                        border_.mutable_view());
  }

  std::string_view kernel() const override { return "copy"; }

  void run(const Call& call) const override {
    const auto copy = [&](const std::byte* from, int64_t pitch, int64_t offset, int64_t length) {
      if (length == 0) return;
      share_rows(
          call,
          {from, pitch, call.output.data() + offset, inside_.whole_length, inside_.rows, length},
          kernels_.copy);
    };
    const int64_t end = inside_.offset + inside_.length;
    copy(border_.view().data(), 0, 0, inside_.offset);
    copy(call.inputs[0].data(), inside_.length, inside_.offset, inside_.length);
    copy(border_.view().data(), 0, end, inside_.whole_length - end);
  }

 private:
  const kernels::KernelSet& kernels_;
  Stretch inside_;
  Tensor border_;
};

class TransposeStep : public Step {
 public:
  explicit TransposeStep(const Site& site)
      : size_(element_size(site.output().dtype)),
        walk_(kernels::Walk::merged(
            site.output().shape,
            permute(dense_strides(site.input(0).shape), site.node.as<Transpose>()->order),
            dense_strides(site.output().shape))),
        longest_(std::max_element(walk_.shape.begin(), walk_.shape.end()) - walk_.shape.begin()) {}

  std::string_view kernel() const override { return "copy"; }

  void run(const Call& call) const override {
    call.share(walk_.shape[longest_], call.output.elements(), [&](int64_t begin, int64_t end) {
      Shape part = walk_.shape;
      part[longest_] = end - begin;
      kernels::copy_strided(
          part, size_, call.inputs[0].data() + begin * walk_.first[longest_] * size_, walk_.first,
          call.output.data() + begin * walk_.second[longest_] * size_, walk_.second);
    });
  }

 private:
  int64_t size_;
  kernels::Walk walk_;
  int64_t longest_;  ///< The axis that threads divide.
};

class LookupStep : public Step {
 public:
  explicit LookupStep(const Site& site)
      : kernels_(site.kernels),
        length_(row_length(site.output())),
        from_pitch_(site.pitch(site.node.inputs[0])),
        to_pitch_(site.pitch(site.node.output)) {}

  std::string_view kernel() const override { return "table"; }

  void run(const Call& call) const override {
    share_rows(
        call,
        {call.inputs[0].data(), from_pitch_, call.output.data(), to_pitch_,
         call.output.elements() / length_, length_},
        [&](const kernels::Rows& rows) { kernels_.lookup(call.inputs[1].as<uint8_t>(), rows); });
  }

 private:
  const kernels::KernelSet& kernels_;
  int64_t length_;
  int64_t from_pitch_;
  int64_t to_pitch_;
};

}  // namespace

std::vector<Stretch> parts_of(const Graph& graph, const Node& concat) {
  const int64_t axis = concat.as<Concat>()->axis;
  std::vector<Stretch> parts;
  int64_t start = 0;
  for (const ValueId id : concat.inputs) {
    parts.push_back(along(graph.type(concat.output), axis, start, graph.shape(id)[axis]));
    start += graph.shape(id)[axis];
  }
  return parts;
}

std::optional<Stretch> stretch_of(const Graph& graph, const Node& node) {
  const auto* slice = node.as<Slice>();
  const Type& whole = graph.type(node.inputs[0]);
  for (int axis = whole.shape.rank() - 1; slice != nullptr && axis >= 0; --axis) {
    const int64_t start = slice->starts[axis];
    const Slice plain = Slice::whole(whole.shape).along(axis, start, slice->shape[axis]);
    if (plain.starts == slice->starts && plain.steps == slice->steps &&
        plain.shape == slice->shape) {
      return along(whole, axis, start, slice->shape[axis]);
    }
  }
  return std::nullopt;
}

std::unique_ptr<Step> make_copy_step(const Site& site) { return std::make_unique<CopyStep>(site); }
std::unique_ptr<Step> make_pad_step(const Site& site) {
  const Shape& from = site.input(0).shape;
  for (int axis = 0; site.node.as<Pad>()->mode == Padding::constant && axis < from.rank(); ++axis) {
    Shape padded = from;
    padded[axis] = site.output().shape[axis];
    if (padded == site.output().shape) return std::make_unique<PadStep>(site, axis);
  }
  return nullptr;
}
std::unique_ptr<Step> make_transpose_step(const Site& site) {
  return std::make_unique<TransposeStep>(site);
}
std::unique_ptr<Step> make_lookup_step(const Site& site) {
  return std::make_unique<LookupStep>(site);
}

}  // namespace edgewise::runtime
