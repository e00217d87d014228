#pragma once

#include "decode/decoder.h"
#include "ir/epilogue.h"
#include "ir/graph.h"

namespace edgewise {

enum class ViewForm { per_item, fold };
constexpr auto names(ViewForm) { return std::array{"per-item", "fold"}; }

/// The views, frames or batch items that part of a model treats one by one.
struct Views {
  int32_t count = 0;
  ViewForm form = ViewForm::per_item;
  bool independent = false;  ///< The items never meet, so each has its own part of every output.
  std::vector<std::string> last_tensors;  ///< Where the part that treats them alike ends.

  static void fields(auto& self, auto&& field) {
    field("count", self.count);
    field("form", self.form);
    field("independent", self.independent);
    field("last_tensors", self.last_tensors);
  }
};

/// An output of the user's file that the model no longer gives.
struct DroppedOutput {
  std::string name;
  int32_t index = 0;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("index", self.index);
  }
};

/// An input of the user's file that has become a constant.
struct FixedInput {
  std::string name;
  std::vector<double> values;  ///< One may stand for all.
  std::optional<Shape> shape = {};
  std::string dtype = {};

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("values", self.values);
    field("shape", self.shape);
    field("dtype", self.dtype);
  }
};

/// What a model takes and gives and what that means. It is the same at every stage.
struct Description {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<FixedInput> fixed_inputs;
  std::vector<DroppedOutput> dropped_outputs;  ///< By rising index.
  std::vector<std::string> start_nodes;        ///< Empty if the network starts at the inputs.
  std::vector<CutPoint> cut;
  std::string cut_reason;
  std::vector<Decoder> decoders;         ///< At most one of each kind.
  std::vector<std::string> class_names;  ///< Empty if unknown.
  std::optional<Views> views;
  std::optional<Epilogue> epilogue;

  /// Null if it has none of that kind.
  template <class Kind>
  const Kind* decoder() const {
    for (const Decoder& one : decoders) {
      if (const Kind* own = std::get_if<Kind>(&one)) return own;
    }
    return nullptr;
  }
  template <class Kind>
  Kind* decoder() {
    return const_cast<Kind*>(std::as_const(*this).decoder<Kind>());
  }
  /// Whether it has decoders, and none needs the tail to run.
  bool heads_suffice() const {
    return !decoders.empty() && std::ranges::all_of(decoders, reads_heads);
  }
  /// Whether every run must reach the outputs even so.
  bool runs_to_outputs() const;
  bool has_state() const;
  /// How many inputs a run must be given.
  size_t given_inputs() const { return std::ranges::count(inputs, false, &Port::is_supplied); }
  /// Takes over what flags have said of the samples and classes of the same model.
  void adopt_statements(const Description& other);
  /// Null if there is none of that name.
  std::optional<size_t> output_named(std::string_view name) const;
  /// The outputs that decoders read, in the shapes that those take for one item.
  std::vector<Port> decoded_outputs() const;
  Findings decode(Decodable item, const DecodeOptions& options) const;

  /// Those of its first decoder, which the class names belong to.
  int32_t classes() const;
  /// The class's name, or its number.
  std::string label(int32_t class_index) const;
  /// How many separate results one run gives: the size of a batch, and otherwise 1.
  int32_t batch() const;
  /// Whether the outputs list chosen results, so that a small change may reorder them.
  bool selects_results() const;
  /// The position in the user's file of `outputs[index]`.
  size_t source_index(size_t index) const;

  static void fields(auto& self, auto&& field) {
    field("inputs", self.inputs);
    field("outputs", self.outputs);
    field("fixed_inputs", self.fixed_inputs);
    field("dropped_outputs", self.dropped_outputs);
    field("start_nodes", self.start_nodes);
    field("cut", self.cut);
    field("cut_reason", self.cut_reason);
    for_each_kind_of_decoder([&]<class Kind>(const Kind&) {
      const Kind* known = self.template decoder<Kind>();
      std::optional<Kind> stored = known != nullptr ? std::optional(*known) : std::nullopt;
      field(Kind::key, stored);
      if constexpr (requires { self.decoders.clear(); }) {  // It is being read.
        if (stored && known == nullptr) self.decoders.emplace_back(std::move(*stored));
      }
    });
    field("class_names", self.class_names);
    field("views", self.views);
    field("epilogue", self.epilogue);
  }
};

struct Model {
  Description description;
  Graph graph;

  /// That of a head in the user's file.
  std::string head_name(size_t index) const;
  /// In NCHW, if it has four axes.
  Shape head_shape(size_t index) const;
};

/// Throws Invalid unless the graph is sound and the description fits it.
void verify(const Model& model);
// The same for parts of a description alone. The heads are in those stored shapes.
void check_supplied_inputs(const Description& description);
void check_decoders(const Description& description, std::span<const Shape> heads, Layout layout);

}  // namespace edgewise
