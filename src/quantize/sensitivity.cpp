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
  size_t first = 0;
  size_t count = 1;
  std::vector<Difference> results = {};
};

class ImpactMeter {
 public:
  ImpactMeter(const Judge& judge, const Graph& judged, std::vector<RoundingSite> sites,
              const SampleSet& samples, int threads, Reporter& reporter)
      : judge_(judge),
        sites_(std::move(sites)),
        samples_(samples),
        reporter_(reporter),
        replay_(judged),
        pool_(threads) {
    for (const RoundingSite& site : sites_) impacts_.push_back({site, {}, {}, true});
  }

  std::vector<Impact> run(size_t most_runs) {
    const size_t count = sites_.size() <= most_runs ? sites_.size() : most_runs / 3;
    for (size_t part = 0; part < count; ++part) {
      const size_t first = sites_.size() * part / count;
      groups_.push_back({first, sites_.size() * (part + 1) / count - first});
    }
    measure(groups_, true);
    constexpr size_t rounds = 4;
    for (size_t round = 0; round < rounds && count < sites_.size(); ++round) {
      share_out();
      std::vector<SiteGroup> singles = likeliest((most_runs - count) / rounds);
      measure(singles, false);
    }
    share_out();
    return std::move(impacts_);
  }

 private:
  void measure(std::span<SiteGroup> groups, bool also_locally) {
    for (SiteGroup& group : groups) group.results.resize(judge_.parts.size());
    for (size_t sample = 0; sample < samples_.size() && !groups.empty(); ++sample) {
      const std::vector<Tensor> expected = replay_.load(samples_.load(sample).inputs);
      pool_.for_each(also_locally ? std::ssize(sites_) : 0, [&](int64_t index, int /*thread*/) {
        impacts_[index].local.merge(replay_.local_error(sites_[index]));
      });
      pool_.for_each(std::ssize(groups), [&](int64_t index, int thread) {
        auto& [first, count, results] = groups[index];
        judge_.compare(replay_.with_roundings(std::span(sites_).subspan(first, count)), expected,
                       results);
        if (thread == 0) {
          reporter_.progress("measuring layers", sample * groups.size() + index,
                             samples_.size() * groups.size());
        }
      });
    }
    reporter_.progress("measuring layers", 1, 1);
    for (const auto& [first, count, results] : groups) {
      if (count == 1) impacts_[first] = {sites_[first], impacts_[first].local, results};
    }
  }

  /// Independent roundings add their noise, so what the measured sites leave is the others'.
  void share_out() {
    for (const SiteGroup& group : groups_) {
      const std::span members = std::span(impacts_).subspan(group.first, group.count);
      std::vector<Difference> left = group.results;
      double locally = 0;
      for (const Impact& impact : members) {
        if (impact.is_estimated) locally += impact.local.ratio();
        for (size_t i = 0; !impact.is_estimated && i < left.size(); ++i) {
          left[i].noise = std::max(left[i].noise - impact.results[i].noise, left[i].noise / 8);
        }
      }
      for (Impact& impact : members) {
        if (!impact.is_estimated) continue;
        impact.results = left;
        for (Difference& part : impact.results) {
          part.noise *= impact.local.ratio() / locally;
          part.product = part.signal;  // As for noise that has nothing to do with the signal.
        }
      }
    }
  }

  std::vector<SiteGroup> likeliest(size_t count) const {
    std::vector<SiteGroup> singles;
    for (size_t index = 0; index < impacts_.size(); ++index) {
      if (impacts_[index].is_estimated) singles.push_back({index});
    }
    std::ranges::stable_sort(singles, std::greater(), [&](const SiteGroup& single) {
      return distortion_of(impacts_[single.first].results);
    });
    singles.resize(std::min(singles.size(), count));
    return singles;
  }

  const Judge& judge_;
  std::vector<RoundingSite> sites_;
  const SampleSet& samples_;
  Reporter& reporter_;
  Replay replay_;
  ThreadPool pool_;
  std::vector<Impact> impacts_;
  std::vector<SiteGroup> groups_;
};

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

std::vector<Impact> measure_impacts(const Judge& judge, const Graph& real,
                                    std::vector<RoundingSite> sites, const SampleSet& samples,
                                    int threads, Reporter& reporter, size_t most_runs) {
  const Graph judged = judge.judged_part(real);
  const std::vector<bool> needed = needed_for(judged, judged.results());
  std::erase_if(sites, [&](const RoundingSite& site) { return !needed[site.seen]; });
  return ImpactMeter(judge, judged, std::move(sites), samples, threads, reporter).run(most_runs);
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
