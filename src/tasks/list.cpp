#include "tasks/list.h"
#include "tasks/classify/task.h"
#include "tasks/depth/task.h"
#include "tasks/detect/task.h"
#include "tasks/embedding/task.h"
#include "tasks/matte/task.h"
#include "tasks/semantic/task.h"
#include "tasks/text/task.h"
#include "tasks/text_boxes/task.h"

namespace edgewise {
namespace {

std::vector<std::string> names_of(std::span<const Task* const> tasks) {
  std::vector names = mapped(tasks, [](const Task* task) { return std::string(task->name); });
  std::erase(names, "");
  return names;
}

}  // namespace

std::span<const Task* const> all_tasks() {
  static const Detecting detecting;
  static const Segmenting segmenting;
  static const Matting matting;
  static const EstimatingDepth depth;
  static const FindingText text_boxes;
  static const ReadingText text;
  static const MakingEmbeddings embedding;
  static const Classifying classifying;
  static const auto all = std::to_array<const Task*>(
      {&detecting, &segmenting, &matting, &depth, &text_boxes, &text, &embedding, &classifying});
  static_assert(std::tuple_size_v<decltype(all)> == std::variant_size_v<Decoder>);
  return all;
}

const Task& task_for(const Decoder& decoder) { return *all_tasks()[decoder.index()]; }

std::vector<const Task*> tasks_of(const Description& model) {
  static const Task plain;
  if (model.decoders.empty()) return {&plain};
  return mapped(model.decoders, [](const Decoder& one) { return &task_for(one); });
}

std::vector<std::string> task_names() { return names_of(all_tasks()); }

std::vector<std::string> named_tasks_of(const Description& model) {
  return names_of(tasks_of(model));
}

std::vector<Recognition> recognise_tasks(Model& model, const ParseFlags& flags,
                                         const Metadata& metadata, Reporter& reporter) {
  ParseFlags stated = flags;
  const std::string carried =
      metadata.contains(carried_tasks_key) ? metadata.at(carried_tasks_key) : "";
  for (const Task* task : all_tasks()) {
    const bool is_stated = task->is_stated_in(metadata) ||
                           (!carried.empty() && contains(split(carried, ','), task->name));
    if (is_stated && flags.tasks.empty() && flags.cut && !flags.decoder) {
      stated.tasks.emplace_back(task->name);
    }
  }
  std::vector<Recognition> all;
  for (const Task* task : all_tasks()) {
    std::optional<Recognition> found = task->recognise(model, stated, reporter);
    if (!found && contains(flags.tasks, task->name)) {
      throw Error(
          "decoder-mismatch"_code,
          cat("--task ", task->name, " needs ", task->needs, ", and the outputs are ",
              join(mapped(model.description.outputs, &Port::shape)),
              all.empty() ? ""
                          : cat(", of a ", task_of(model.description).summary(model.description))),
          "correct --task, or leave it out; docs/tasks.md describes each");
    }
    if (!found) continue;
    model.description.decoders.push_back(found->decoder);
    append(model.graph.heads, found->heads);
    all.push_back(std::move(*found));
  }
  if (!model.graph.heads.empty()) model.graph = pruned(std::move(model.graph));
  return all;
}

std::vector<std::string> tasks_that_fit(const Model& model) {
  std::vector<std::string> fitting;
  Model trial = model;
  for (const std::string& name : task_names()) {
    Reporter unheard;
    ParseFlags flags;
    flags.tasks = {name};
    const Task* task = *std::ranges::find(all_tasks(), name, &Task::name);
    const Port& port = model.description.inputs[0];
    if (task->usual_fit == Fit::line && port.image_size()[2] <= port.image_size()[1]) continue;
    if (task->recognise(trial, flags, unheard)) fitting.push_back(name);
  }
  return fitting;
}

Judge judge_of(const Model& model) {
  const std::vector judges =
      mapped(tasks_of(model.description), [&](const Task* task) { return task->judge(model); });
  Judge all = judges[0];
  for (const Judge& own : std::span(judges).subspan(1)) append(all.parts, own.parts);
  all.compare_item = [judges](std::span<const Tensor> found, std::span<const Tensor> expected,
                              std::span<Difference> sums) {
    for (const Judge& own : judges) {
      own.compare_item(found, expected, sums.first(own.parts.size()));
      sums = sums.subspan(own.parts.size());
    }
  };
  return all;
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
