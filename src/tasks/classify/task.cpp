#include "tasks/classify/task.h"

namespace edgewise {

/// A model that takes an image and gives one row of scores.
std::optional<Recognition> Classifying::recognise(Model& model, const ParseFlags& flags,
                                                  Reporter&) const {
  const auto& [description, graph] = model;
  if (!flags.tasks.empty() || !description.decoders.empty() || description.given_inputs() != 1 ||
      !description.inputs[0].layout || graph.outputs.size() != 1 || description.epilogue) {
    return std::nullopt;
  }
  const Type& output = graph.type(graph.outputs[0]);
  const Shape shape = one_of(description.batch(), output.shape);
  const int64_t classes = shape.product();
  if (classes < 1 || !shape.contains(classes)) return std::nullopt;
  const Dataflow flow(graph);
  const Node* last = flow.computing_producer(graph.outputs[0]);
  if (!output.is_real() && !description.outputs[0].levels) return std::nullopt;
  while (!output.is_real() && !last->is(UnaryFunction::fake_quantize)) {
    last = flow.computing_producer(last->inputs[0]);
  }
  while (last != nullptr && last->is(UnaryFunction::fake_quantize)) {
    last = flow.computing_producer(last->inputs[0]);
  }
  if (last == nullptr) return std::nullopt;
  // Without a sigmoid, one number may as well be a regression.
  if (classes == 1) {
    return last->is(UnaryFunction::sigmoid) ? std::optional(Recognition{Classifier{2, false}})
                                            : std::nullopt;
  }
  return {{Classifier{static_cast<int32_t>(classes),
                      last->as<Softmax>() == nullptr && !last->is(UnaryFunction::sigmoid)}}};
}

/// One number is a class's logit if two names are given for it.
void Classifying::recognise_by_names(Description& model) const {
  if (model.class_names.size() == 2 && model.inputs.size() == 1 && model.inputs[0].layout &&
      model.outputs.size() == 1 && !model.epilogue &&
      model.outputs[0].shape.product() == model.batch() &&
      (model.outputs[0].levels || model.outputs[0].dtype.starts_with("float"))) {
    model.decoders = {Classifier{2, true}};
  }
}

DecodeOptions Classifying::decoding(DecodeOptions flags, const Description& model) const {
  flags.classes = std::exchange(flags.max_detections, {}).value_or(flags.classes);
  return Task::decoding(flags, model);
}

void Classifying::note_decoding(const Description& model, Reporter& reporter) const {
  if (!model.decoder<Classifier>()->gives_logits) return;
  reporter.note("softmax-added"_code,
                model.decoded_outputs()[0].shape[1] == 1
                    ? "treating the output as the second class's logit, and showing its sigmoid"
                    : "treating the output as class logits, and showing their softmax",
                "`run -o DIR` saves the output as it is; for an embedding, give --task embedding");
}

Document Classifying::describe(const Description& model) const {
  return to_document(*model.decoder<Classifier>());
}

std::string Classifying::summary(const Description& model) const {
  return cat("classifier with ", counted(model.classes(), "class"));
}

Table Classifying::table(const std::string& sample, const Findings& findings,
                         const Description& model) const {
  Table table{sample, {{"label", "score"}}};
  for (const auto& [class_index, score] : findings.classes) {
    table.rows.push_back({model.label(class_index), fixed_text(score, 3)});
  }
  return table;
}

}  // namespace edgewise
