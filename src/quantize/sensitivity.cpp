#include "quantize/sensitivity.h"

#include "quantize/equalize.h"
#include "quantize/replay.h"

namespace edgewise {
namespace {

bool rounds_anew(const Graph& graph, const Dataflow& flow, ValueId id) {
  const Type& type = graph.type(id);
  const auto is_alike = [&](ValueId other) { return graph.type(other).stored_like(type); };
  const Node* reader = flow.sole_consumer(id);
  if (reader != nullptr && is_alike(reader->output) &&
      (reader->is(UnaryFunction::relu) || reader->is(UnaryFunction::clip))) {
    return false;
  }
  const Node* producer = flow.producer(id);
  return producer == nullptr || !keeps_scale(producer->op) ||
         !std::all_of(producer->data_inputs().begin(), producer->data_inputs().end(), is_alike);
}

/// Neighbouring sites, rounded all at once.
struct SiteGroup {
  std::span<const RoundingSite> sites;
  Difference local = {};
  std::vector<Difference> results = {};
};

void append_parts(std::span<const RoundingSite> sites, size_t count,
                  std::vector<SiteGroup>& groups) {
  count = std::min(count, sites.size());
  for (size_t part = 0; part < count; ++part) {
    const size_t first = sites.size() * part / count;
    groups.push_back({sites.subspan(first, sites.size() * (part + 1) / count - first)});
  }
}

class HarmMeter {
 public:
  HarmMeter(const Judge& judge, const Graph& judged, const SampleSet& samples, int threads,
            Reporter& reporter)
      : judge_(judge), samples_(samples), reporter_(reporter), replay_(judged), pool_(threads) {}

  void measure(std::span<SiteGroup> groups) {
    for (SiteGroup& group : groups) group.results.resize(judge_.parts().size());
    for (size_t sample = 0; sample < samples_.size() && !groups.empty(); ++sample) {
      const std::vector<Tensor> expected = replay_.load(samples_.load(sample).inputs);
      pool_.for_each(std::ssize(groups), [&](int64_t index, int thread) {
        SiteGroup& group = groups[index];
        const Replay::Outcome outcome = replay_.with_roundings(group.sites);
        group.local.merge(outcome.local);
        judge_.compare(outcome.results, expected, group.results);
        if (thread == 0) {
          reporter_.progress("measuring layers", sample * groups.size() + index,
                             samples_.size() * groups.size());
        }
      });
    }
    reporter_.progress("measuring layers", 1, 1);
  }

 private:
  const Judge& judge_;
  const SampleSet& samples_;
  Reporter& reporter_;
  Replay replay_;
  ThreadPool pool_;
};

/// Replaces the most harmful groups by up to `runs` parts of them, and gives those to measure.
std::span<SiteGroup> divide_worst(std::vector<SiteGroup>& groups, size_t runs) {
  constexpr size_t parts = 4;
  std::stable_sort(groups.begin(), groups.end(), [](const SiteGroup& a, const SiteGroup& b) {
    return distortion_of(a.results) > distortion_of(b.results);
  });
  std::vector<SiteGroup> finer;
  std::erase_if(groups, [&](const SiteGroup& group) {
    if (group.sites.size() == 1 || finer.size() + parts > runs) return false;
    append_parts(group.sites, parts, finer);
    return true;
  });
  groups.insert(groups.end(), finer.begin(), finer.end());
  return std::span(groups).last(finer.size());
}

/// Independent roundings add their noise, so a group's sites share its noise evenly.
std::vector<Harm> harms_in(std::vector<SiteGroup> groups) {
  std::sort(groups.begin(), groups.end(),
            [](const SiteGroup& a, const SiteGroup& b) { return a.sites.data() < b.sites.data(); });
  std::vector<Harm> harms;
  for (SiteGroup& group : groups) {
    for (Difference& part : group.results) part.noise /= static_cast<double>(group.sites.size());
    for (const RoundingSite& site : group.sites) {
      harms.push_back({site, group.sites.size() == 1 ? group.local : Difference{}, group.results});
    }
  }
  return harms;
}

}  // namespace

std::vector<RoundingSite> rounding_sites(const Graph& real, const Graph& quantized) {
  const Dataflow real_flow(real);
  const Dataflow flow(quantized);
  std::vector<RoundingSite> sites;
  const auto seen = [&](ValueId id) {
    const Node* reader = real_flow.sole_consumer(id);
    return reader != nullptr && reader->as<Unary>() != nullptr ? reader->output : id;
  };
  const auto add_tensor = [&](ValueId id, ValueId twin) {
    if (quantized.type(twin).is_quantized() && rounds_anew(quantized, flow, twin)) {
      sites.push_back({id, false, quantized.type(twin), seen(id)});
    }
  };
  for (size_t i = 0; i < real.inputs.size(); ++i) add_tensor(real.inputs[i], quantized.inputs[i]);
  const std::vector<const Node*> twins = counterparts(real, quantized);
  for (size_t index = 0; index < twins.size(); ++index) {
    const ValueId id = real.nodes[index].output;
    const Node& twin = *twins[index];
    if (twin.as<Conv>() != nullptr && quantized.type(twin.inputs[1]).is_quantized()) {
      sites.push_back({id, true, quantized.type(twin.inputs[1]), seen(id)});
    }
    add_tensor(id, twin.output);
  }
  return sites;
}

std::vector<Harm> measure_harms(const Judge& judge, const Graph& real,
                                std::vector<RoundingSite> sites, const SampleSet& samples,
                                int threads, Reporter& reporter, size_t most_runs) {
  const Graph judged = judge.judged_part(real);
  const std::vector<bool> needed = needed_for(judged, judged.results());
  std::erase_if(sites, [&](const RoundingSite& site) { return !needed[site.seen]; });

  HarmMeter meter(judge, judged, samples, threads, reporter);
  std::vector<SiteGroup> groups;
  append_parts(sites, sites.size() <= most_runs ? most_runs : most_runs / 2, groups);
  meter.measure(groups);
  constexpr size_t rounds = 4;
  for (size_t round = 0; round < rounds && groups.size() < sites.size(); ++round) {
    meter.measure(divide_worst(groups, most_runs / 2 / rounds));
  }
  return harms_in(std::move(groups));
}

std::string name_for_flag(const Graph& real, const Dataflow& flow, const RoundingSite& site) {
  ValueId id = site.value;
  while (!site.weights && real.values[id].name.empty() && flow.sole_consumer(id) != nullptr &&
         keeps_scale(flow.sole_consumer(id)->op)) {
    id = flow.sole_consumer(id)->output;
  }
  std::string name = real.values[id].name;
  if (name.ends_with(equalized_suffix)) name.resize(name.size() - equalized_suffix.size());
  const Node* producer = flow.producer(site.value);
  if ((!site.weights && !name.empty()) || producer == nullptr) return name;
  return producer->origin.sources.empty() ? name : producer->origin.sources.front();
}

}  // namespace edgewise
