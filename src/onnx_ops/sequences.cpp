#include "onnx_ops/sequences.h"

#include "base/ceilings.h"
#include "onnx_ops/spelling.h"

namespace edgewise::onnx_format {
namespace {

Bound sequence_of_inputs(Conversion& c, const Sequence& /*given*/) {
  Sequence sequence;
  for (size_t index = 0; index < c.inputs.size(); ++index) {
    sequence.insert(c.b, sequence.size(), c.input(index));
  }
  return sequence;
}

Bound sequence_insert(Conversion& c, const Sequence& given) {
  const int64_t position = c.has_input(2) ? constant_integer(c, 2) : given.size();
  Sequence sequence = given;
  sequence.insert(c.b, position == given.size() ? position : checked_index(position, given.size()),
                  c.input(1));
  return sequence;
}

Bound sequence_erase(Conversion& c, const Sequence& given) {
  Sequence sequence = given;
  sequence.erase(checked_index(c.has_input(1) ? constant_integer(c, 1) : -1, given.size()));
  return sequence;
}

Bound sequence_at(Conversion& c, const Sequence& given) {
  return given.at(c.b, checked_index(constant_integer(c, 1), given.size()));
}

Bound sequence_length(Conversion& c, const Sequence& given) {
  return integer_scalar(c.b, given.size());
}

Bound split_to_sequence(Conversion& c, const Sequence& /*given*/) {
  const int axis = c.axis(0);
  const int64_t length = c.shape(0)[axis];
  const bool is_list = c.has_input(1) && c.shape(1).rank() > 0;
  const Integers sizes = c.has_input(1) ? c.constant_integers(1) : Integers{1};
  require(is_list || sizes[0] > 0, "`split` must be positive");
  const int64_t count = is_list ? std::ssize(sizes) : ceil_div(length, small_integer(sizes[0]));
  require_within(Ceiling::nodes, count, "a sequence has ", count, " tensors");
  Sequence sequence;
  int64_t start = 0;
  while (sequence.size() < count) {
    const int64_t size = is_list ? sizes[sequence.size()] : std::min(sizes[0], length - start);
    ValueId part = sliced(c.b, c.input(0), axis, start, size);
    if (!c.has_input(1) && !c.flag("keepdims", true)) part = without_axis(c.b, part, axis);
    sequence.insert(c.b, sequence.size(), part);
    start += size;
  }
  require(start == length, "the sizes ", sizes, " do not divide an axis of ", length);
  return sequence;
}

Bound concat_from_sequence(Conversion& c, const Sequence& given) {
  require(given.size() > 0, "the sequence is empty");
  std::vector<ValueId> parts;
  while (std::ssize(parts) < given.size()) parts.push_back(given.at(c.b, std::ssize(parts)));
  const bool stacks = c.flag("new_axis");
  const int axis =
      normalized_axis(c.integer("axis", 0), c.b.shape(parts[0]).rank() + (stacks ? 1 : 0));
  return stacks ? stacked(c.b, parts, axis) : joined(c.b, parts, axis);
}

}  // namespace

void Sequence::insert(const Builder& b, int64_t position, ValueId id) {
  const Tensor* constant = b.graph.constant(id);
  constant != nullptr ? items_.emplace(items_.begin() + position, *constant)
                      : items_.emplace(items_.begin() + position, id);
}

ValueId Sequence::at(Builder& b, int64_t position) const {
  const Tensor* constant = std::get_if<Tensor>(&items_[position]);
  return constant != nullptr ? b.constant(*constant) : std::get<ValueId>(items_[position]);
}

SequenceConverter sequence_converter(std::string_view op_type) {
  constexpr std::pair<std::string_view, SequenceConverter> all[]{
      {"ConcatFromSequence", concat_from_sequence},
      {"SequenceAt", sequence_at},
      {"SequenceConstruct", sequence_of_inputs},
      {"SequenceEmpty", sequence_of_inputs},
      {"SequenceErase", sequence_erase},
      {"SequenceInsert", sequence_insert},
      {"SequenceLength", sequence_length},
      {"SplitToSequence", split_to_sequence}};
  for (const auto& [name, converter] : all) {
    if (name == op_type) return converter;
  }
  return nullptr;
}

}  // namespace edgewise::onnx_format
