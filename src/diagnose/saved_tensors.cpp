#include "diagnose/saved_tensors.h"

#include "tasks/list.h"

namespace edgewise {
namespace {

std::optional<Path> saved_for(const Path& folder, const std::string& stem) {
  for (const char* ending : {"", ".npz", ".npy", ".bin", ".raw"}) {
    if (is_there(folder / (stem + ending))) return folder / (stem + ending);
  }
  return std::nullopt;
}

/// The heads, then the outputs that are no heads.
std::vector<Wanted> wanted_results(const Model& model, const StageResults& results) {
  const Description& description = model.description;
  std::vector<Wanted> wanted = wanted_heads(model);
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i].expected = results.heads[i];
  for (size_t i = 0; i < results.outputs.size(); ++i) {
    const std::string& name = description.outputs[i].name;
    if (std::ranges::any_of(wanted, [&](const Wanted& w) { return w.name == name; })) {
      continue;
    }
    wanted.push_back({.name = name, .shape = results.outputs[i].shape()});
    wanted.back().expected = results.outputs[i];
  }
  return wanted;
}

/// Removes the dumps that are named after a tensor other than a result, and says if there were any.
bool drop_layers(Dumps& dumps, const Graph& graph, std::span<const Wanted> results) {
  const auto is_layer = [&](const Dump& dump) {
    const auto names_it = [&](const auto& tensor) { return dump.is_named(tensor.name); };
    return std::ranges::none_of(results, names_it) && std::ranges::any_of(graph.values, names_it);
  };
  return std::erase_if(dumps.all, is_layer) > 0;
}

bool is_matched(const std::optional<DumpMatch>& match) { return match.has_value(); }

/// Throws unless the dumps that are left over can be explained, and warns of all that goes
/// unchecked.
void check_matches(const Dumps& dumps, std::span<const Wanted> wanted,
                   std::span<const std::optional<DumpMatch>> matches, size_t heads,
                   const Description& model, bool has_layers, Reporter& reporter) {
  const std::vector<const Dump*> unused = left_over(dumps, matches);
  // A board gives the heads, and a framework the outputs.
  const bool gives_heads =
      std::any_of(matches.begin(), matches.begin() + static_cast<int64_t>(heads), is_matched) ||
      heads == wanted.size() ||
      (heads > 0 && dumps.all.size() >= heads && unused.size() == dumps.all.size());
  wanted = gives_heads ? wanted.first(heads) : wanted.subspan(heads);
  matches = gives_heads ? matches.first(heads) : matches.subspan(heads);
  const bool has_all = std::ranges::all_of(matches, is_matched);
  const bool is_explained =
      unused.size() <= model.dropped_outputs.size() || (has_layers && has_all);
  if (!is_explained || unused.size() == dumps.all.size()) {
    explain_mismatch(dumps, wanted, matches);
  }
  for (const Dump* dump : unused) {
    reporter.warn("files-skipped"_code,
                  cat("`", dump->label(), "` is not a tensor that the model keeps"));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (matches[i]) continue;
    reporter.warn(
        "check-skipped"_code,
        cat("`", wanted[i].name, "` is not among the saved tensors, so it is not compared"),
        "save all the outputs");
  }
}

/// A sigmoid on the device leaves nothing of the logits that are far from zero.
void compare_head(const Wanted& wanted, Tensor found, Agreement& agreement) {
  Tensor expected(wanted.expected.value().view());
  Tensor probe(expected.view());
  const bool is_activated = wanted.is_before_sigmoid && !undo_sigmoid(probe) && undo_sigmoid(found);
  constexpr float furthest = 4;
  for (Tensor* tensor : {&found, &expected}) {
    if (!is_activated) break;
    for (float& logit : tensor->mutable_values<float>()) {
      logit = std::clamp(logit, -furthest, furthest);
    }
  }
  if (!wanted.holds_scores || !wanted.is_before_sigmoid) {
    return agreement.add_head(wanted.name, found, expected);
  }
  is_activated ? agreement.add_logits(wanted.name, found, expected, -furthest)
               : agreement.add_logits(wanted.name, found, expected);
}

std::optional<Divergence> divergence_in(const Dumps& dumps, const StageRun& run,
                                        const Sample& sample, double tolerance_db) {
  const NamedTensors own = run.layers(sample);
  NamedTensors saved;
  Dumps one = dumps;
  one.scales_by_tensor.clear();
  for (const Dump& dump : dumps.all) {
    one.all = {dump};
    for (const auto& [name, tensor] : own) {
      if (!dump.is_named(name)) continue;
      const Wanted wanted{.name = name, .shape = tensor.shape(), .expected = tensor};
      if (const auto match = match_dumps(one, {&wanted, 1})[0]) saved.emplace(name, match->values);
    }
  }
  return first_divergence(run.model().graph, saved, own, tolerance_db);
}

}  // namespace

SavedTensors::SavedTensors(std::span<const std::string> paths, std::span<const std::string> stems,
                           const DumpFlags& flags) {
  for (size_t i = 0; i < stems.size() && paths.size() == 1; ++i) {
    if (const auto own = saved_for(paths[0], stems[i])) {
      by_sample.try_emplace(i, std::array{own->string()}, flags);
    }
  }
  if (by_sample.empty()) by_sample.try_emplace(0, paths, flags);
}

void SavedTensors::select(std::span<const size_t> indices) {
  std::map<size_t, Dumps> kept;
  for (const size_t index : indices) kept.emplace(kept.size(), std::move(by_sample.at(index)));
  by_sample = std::move(kept);
}

bool compare_dumps(Dumps dumps, const Model& model, const StageResults& results,
                   Agreement& agreement, Reporter& reporter) {
  std::vector<Wanted> wanted = wanted_results(model, results);
  const bool has_layers = drop_layers(dumps, model.graph, wanted);
  std::vector<std::optional<DumpMatch>> matches = match_dumps(dumps, wanted);
  if (const int32_t batch = model.description.batch();
      batch > 1 && !left_over(dumps, matches).empty()) {
    // They may be for the first item alone.
    std::vector<Wanted> of_one = wanted;
    for (Wanted& one : of_one) {
      one.shape = one_of(batch, one.shape);
      one.expected = one.expected.value().item(0, batch);
    }
    if (auto others = match_dumps(dumps, of_one);
        left_over(dumps, others).size() < left_over(dumps, matches).size()) {
      wanted = std::move(of_one);
      matches = std::move(others);
    }
  }
  check_matches(dumps, wanted, matches, results.heads.size(), model.description, has_layers,
                reporter);
  report_matches(wanted, matches, reporter);

  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<DumpMatch>& match = matches[i];
    if (!match) continue;
    if (i < results.heads.size()) {
      compare_head(wanted[i], match->values, agreement);
    } else {
      agreement.add_output(wanted[i].name, match->values, wanted[i].expected.value(),
                           model.description);
    }
  }
  return has_layers;
}

void compare_saved(const SavedTensors& saved, const StageRun& run, std::span<const Sample> samples,
                   Agreement& agreement, Reporter& reporter) {
  bool has_layers = false;
  Reporter alike;
  for (const auto& [index, dumps] : saved.by_sample) {
    agreement.begin(index);
    has_layers |= compare_dumps(dumps, run.model(), run.results()[index], agreement,
                                agreement.samples == 1 ? reporter : alike);
  }
  if (agreement.passes() || !has_layers) return;
  agreement.divergence = divergence_in(saved.by_sample.at(agreement.worst_sample), run,
                                       samples[agreement.worst_sample], agreement.tolerance_db);
}

}  // namespace edgewise
