#include "tasks/list.h"
#include "tasks/classify/task.h"
#include "tasks/detect/task.h"

namespace edgewise {

std::span<const Task* const> all_tasks() {
  static const Detecting detecting;
  static const Classifying classifying;
  static const auto all = std::to_array<const Task*>({&detecting, &classifying});
  static_assert(std::tuple_size_v<decltype(all)> == std::variant_size_v<Decoder>);
  return all;
}

std::vector<const Task*> tasks_of(const Description& model) {
  static const Task plain;
  if (model.decoders.empty()) return {&plain};
  return mapped(model.decoders, [](const Decoder& one) { return all_tasks()[one.index()]; });
}

std::vector<std::string> families_that_fit(const Model& model) {
  std::vector<std::string> all;
  for (const Task* task : all_tasks()) append(all, task->families_that_fit(model));
  return all;
}

std::vector<Wanted> wanted_heads(const Model& model) {
  std::vector<Wanted> heads(model.graph.heads.size());
  for (size_t i = 0; i < heads.size(); ++i) heads[i] = {model.head_name(i), model.head_shape(i)};
  for (const Task* task : tasks_of(model.description)) {
    task->describe_heads(model.description, heads);
  }
  return heads;
}

std::vector<Truth> read_truths(SampleSet& samples, const LabelPaths& paths,
                               const Description& model, Reporter& reporter) {
  return keep_labelled(samples, paths, [&](const ImageSet& images, const LabelPaths& files) {
    return task_of(model).read_labels(images, files, model, reporter);
  });
}

}  // namespace edgewise
