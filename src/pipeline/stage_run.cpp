#include "pipeline/stage_run.h"

#include "base/per_thread.h"
#include "compile/compile.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

std::vector<Tensor> reals_of(std::span<const ConstView> views) {
  return mapped(views, [](ConstView view) { return Tensor(view).converted(DType::float32); });
}

}  // namespace

bool tail_runs(const Model& model) try {
  refuse_opaque(model, true);
  return true;
} catch (const Error&) {
  return false;
}

StageResults results_of(const Session& session, bool whole) {
  if (!whole) return {session.planar_heads(), {}, {}};
  return {session.planar_heads(), reals_of(session.graph_outputs()), reals_of(session.outputs())};
}

StageRun::StageRun(Model model, Stage stage, bool emulated, std::span<const Sample> samples,
                   int threads, Until until)
    : model_(std::move(model)), stage_(stage), emulated_(emulated), results_(samples.size()) {
  const Runner fused = runner(true);
  const bool whole =
      !model_.description.heads_suffice() || (until == Until::outputs && tail_runs(model_));
  // A brief run must not add to the peak of memory, so it has one session and keeps less.
  const int sharing = until == Until::heads ? threads : 1;
  PerThread<Session> sessions(threads);
  ThreadPool(threads / sharing).for_each(std::ssize(samples), [&](int64_t index, int thread) {
    Session& session = sessions.of(thread, fused, sharing);
    session.run(samples[index].inputs, whole);
    results_[index] = results_of(session, whole);
    if (until == Until::heads) results_[index].outputs.clear();
  });
}

Runner StageRun::runner(bool fuse) const {
  return {model_, emulated_ ? Stage::quantized : stage_, fuse};
}

NamedTensors StageRun::layers(const Sample& sample) const {
  const Runner unfused = runner(false);
  NamedTensors layers;
  Session(unfused, 1).run(sample.inputs, tail_runs(model_), [&](ValueId id, ConstView own) {
    const Value& value = unfused.model().graph.values[id];
    if (value.name.empty()) return;
    layers.emplace(value.name, in_source_form(value, own).converted(DType::float32));
  });
  return layers;
}

void compare_results(const StageResults& found, const StageResults& expected, const Model& model,
                     bool heads_alone, Agreement& agreement) {
  const auto& [description, graph] = model;
  const std::vector<Wanted> heads = wanted_heads(model);
  for (size_t i = 0; i < heads.size(); ++i) {
    if (heads[i].holds_scores && heads[i].is_before_sigmoid) {
      agreement.add_logits(heads[i].name, found.heads[i], expected.heads[i]);
    } else {
      agreement.add_head(heads[i].name, found.heads[i], expected.heads[i]);
    }
  }
  for (size_t i = 0; i < expected.ends.size() && (heads.empty() || !heads_alone); ++i) {
    const std::string& name =
        description.epilogue ? graph.values[graph.outputs[i]].name : description.outputs[i].name;
    const auto is_it = [&](const Wanted& head) { return head.name == name; };
    if (std::ranges::none_of(heads, is_it)) agreement.add(name, found.ends[i], expected.ends[i]);
  }
}

void compare_stages(const StageRun& run, const StageRun& above, bool heads_alone,
                    Agreement& agreement) {
  for (size_t index = 0; index < run.results().size(); ++index) {
    agreement.begin(index);
    compare_results(run.results()[index], above.results()[index], above.model(), heads_alone,
                    agreement);
  }
}

double worst_snr_db(const StageRun& run, const StageRun& above) {
  const auto tensors =
      above.model().graph.heads.empty() ? &StageResults::ends : &StageResults::heads;
  Agreement agreement;
  for (size_t index = 0; index < run.results().size(); ++index) {
    const std::vector<Tensor>& expected = above.results()[index].*tensors;
    for (size_t i = 0; i < expected.size(); ++i) {
      agreement.add(cat(i), (run.results()[index].*tensors)[i], expected[i]);
    }
  }
  return std::ranges::min(
      mapped(agreement.results, [](const ResultError& one) { return one.difference.snr_db(); }));
}

}  // namespace edgewise
