#include "tasks/embedding/task.h"

#include <numeric>

#include "base/reflect.h"
#include "tasks/map_outputs.h"
#include "tasks/tally.h"

namespace edgewise {
namespace {

double cosine_between(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class CosineBoard final : public Tally {
  Counts count(const Findings& findings, const Truth& truth) const override {
    return {cosine_between(findings.embedding, truth.values.value().values<float>()), 1};
  }

  Metrics rate(const Counts& sums) const override {
    return {{"agreement", percent(sums[0], sums[1])}};
  }
};

/// The value that `output` is, once it has been divided by its own length.
std::optional<ValueId> before_normalizing(const Graph& graph, ValueId output) {
  const Dataflow flow(graph);
  const Node* last = flow.computing_producer(output);
  if (last == nullptr ||
      !(last->is(BinaryFunction::divide) || last->is(BinaryFunction::multiply))) {
    return std::nullopt;
  }
  bool has_root = false;
  bool has_sum = false;
  for (const Node* node = flow.producer(last->inputs[1]); node != nullptr;) {
    const Traits traits = traits_of(node->op);
    if (!traits.elementwise && !traits.moves_data && node->as<Reduce>() == nullptr) break;
    has_sum |=
        has_root && node->as<Reduce>() != nullptr && node->as<Reduce>()->kind == Reduction::sum;
    has_root |= node->is(UnaryFunction::sqrt) || node->is(BinaryFunction::power);
    const ValueId from =
        graph.constant(node->inputs[0]) != nullptr ? node->inputs.back() : node->inputs[0];
    if (from == last->inputs[0] && has_sum) return from;
    node = flow.producer(from);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Recognition> MakingEmbeddings::recognise(Model& model, const ParseFlags& flags,
                                                       Reporter& reporter) const {
  const auto& [description, graph] = model;
  const bool takes_image = description.given_inputs() == 1 && description.inputs[0].layout;
  if (!is_asked(flags) &&
      !(flags.cut && flags.tasks.empty() && takes_image && description.outputs.size() == 1)) {
    return std::nullopt;
  }
  std::optional<ValueId> tokens;
  const auto read = [&, &heads = graph.heads](ValueId head, int64_t size) {
    return reading(EmbeddingDecoder{static_cast<int32_t>(heads.size()), static_cast<int32_t>(size)},
                   {head}, "the decoder gives the embedding a length of 1, in float");
  };
  for (const size_t index : free_outputs(model)) {
    const ValueId id = graph.outputs[index];
    const int64_t size = graph.type(id).elements() / description.batch();
    if (!graph.type(id).is_real() || size < 2) continue;
    if (!tokens && takes_image && graph.shape(id).rank() == 3) tokens = id;
    const std::optional<ValueId> raw = before_normalizing(graph, id);
    if (!graph.shape(id).contains(size) || !(raw || is_asked(flags))) continue;
    return read(raw && !graph.values[*raw].name.empty() ? *raw : id, size);
  }
  if (!tokens || !is_asked(flags)) return std::nullopt;
  reporter.note(
      "decoder-inferred"_code,
      "taking the first token, which is a vision transformer's class token, for the embedding");
  return read(*tokens, graph.shape(*tokens).back());
}

Judge MakingEmbeddings::judge(const Model& model) const {
  return judge_by(model, "embedding",
                  [own = *model.description.decoder<EmbeddingDecoder>()](
                      const Decodable& found, const Decodable& expected, Difference& sum) {
                    std::array<Findings, 2> both;
                    own.decode(found, {}, both[0]);
                    own.decode(expected, {}, both[1]);
                    sum.add(both[0].embedding, both[1].embedding);
                  });
}

double MakingEmbeddings::agreement(const Findings& a, const Findings& b) const {
  return cosine_between(a.embedding, b.embedding);
}

Truths MakingEmbeddings::read_labels(const ImageSet&, const LabelPaths&, const Description&,
                                     Reporter&) const {
  throw Error("labels-unmatched"_code, "an embedding is not scored by labels",
              "leave out --labels; `eval` on model.ewa gives the agreement with float");
}

std::unique_ptr<Scoreboard> MakingEmbeddings::scoreboard(const Description&, std::span<const Truth>,
                                                         Reporter&) const {
  return std::make_unique<CosineBoard>();
}

Truth MakingEmbeddings::as_truth(const Findings& findings) const {
  return {.values = Tensor::floats({std::ssize(findings.embedding)}, findings.embedding)};
}

std::string MakingEmbeddings::in_words(const Drift& drift) const {
  return cat("keeps a cosine of ", fixed_text(drift.agreement / 100, 4),
             " with float's embeddings");
}

Document MakingEmbeddings::describe(const Description& model) const {
  return to_document(*model.decoder<EmbeddingDecoder>());
}

std::string MakingEmbeddings::summary(const Description& model) const {
  return cat("model of embeddings with ", model.decoder<EmbeddingDecoder>()->size, " numbers");
}

}  // namespace edgewise
