#include "quantize/promotion.h"

#include <map>

namespace edgewise {
namespace {

/// Storing and loading an element takes about as long as this many 8-bit multiply-adds.
constexpr double macs_per_element = 32;
constexpr double float_slowdown = 3;

class Ranker {
 public:
  Ranker(const Graph& real, const Plan& plan)
      : real_(real), plan_(plan), flow_(real), group_of_(real.values.size()) {
    all_macs_ = static_cast<double>(std::max<int64_t>(cost_of(real).macs, 1));
    for (const ScaleGroup& group : plan.groups) {
      for (const ValueId id : group.members) group_of_[id] = &group;
    }
    for (const Node& node : real.nodes) {
      if (plan.products[node.output].dtype == DType::int4) all_weights_ += weights_of(node);
    }
  }

  void add(const Impact& impact) {
    const double distortion = distortion_of(impact.results);
    impact.site.weights ? add_weights(impact.site, distortion)
                        : add_tensor(impact.site, distortion);
  }

  std::vector<Promotion> ranked() {
    std::multimap<double, const Promotion*, std::greater<>> by_value;
    for (const Promotion& one : all_) by_value.emplace(one.impact / one.cost, &one);
    std::vector<Promotion> list;
    list.reserve(all_.size());
    for (const auto& [value, one] : by_value) list.push_back(*one);
    return list;
  }

 private:
  double weights_of(const Node& conv) const {
    return static_cast<double>(real_.type(conv.inputs[1]).elements());
  }
  double mac_share(const Node& node) const {
    const int64_t macs = count_macs(node.op, real_.types(node.inputs), real_.type(node.output));
    return static_cast<double>(macs) / all_macs_;
  }

  void add_weights(const RoundingSite& site, double impact) {
    const Node& conv = *flow_.producer(site.value);
    const ProductPlan& product = plan_.products[site.value];
    if (product.pinned) return;
    double cost = float_slowdown * mac_share(conv);
    if (product.dtype == DType::int4) {
      const double share = weights_of(conv) / all_weights_;
      all_.push_back({site, DType::int8, impact, 0, share, share});
      impact /= 256;  // Four more bits.
      cost += share;
    }
    if (plan_.scheme.has_float) {
      all_.push_back({site, DType::float32, impact, mac_share(conv), 0, cost});
    }
  }

  void add_tensor(const RoundingSite& site, double impact) {
    const ScaleGroup* group = group_of_[site.value];
    const Scheme& scheme = plan_.scheme;
    if (group->pinned || group->stays_narrow || group->dtype != DType::uint8 ||
        !(scheme.has_int16 || scheme.has_float)) {
      return;
    }
    const auto [entry, is_new] = by_group_.emplace(group, all_.size());
    if (!is_new) {
      all_[entry->second].impact += impact;
      return;
    }
    Promotion promotion{site, scheme.has_int16 ? DType::uint16 : DType::float32, impact};
    for (const ValueId id : group->members) {
      const auto elements = static_cast<double>(std::max<int64_t>(real_.type(id).elements(), 1));
      promotion.cost += macs_per_element * elements / all_macs_;
      for (const Node* reader : flow_.consumers(id)) promotion.mac_share += mac_share(*reader);
    }
    promotion.cost += promotion.mac_share * (scheme.has_int16 ? 1 : float_slowdown);
    all_.push_back(promotion);
  }

  const Graph& real_;
  const Plan& plan_;
  Dataflow flow_;
  std::vector<const ScaleGroup*> group_of_;
  double all_macs_ = 0;
  double all_weights_ = 0;
  std::vector<Promotion> all_;
  std::map<const ScaleGroup*, size_t> by_group_;
};

double latency_of(const Graph& real, const Plan& plan) {
  std::vector<bool> is_wide(real.values.size());
  for (const ScaleGroup& group : plan.groups) {
    for (const ValueId id : group.members) is_wide[id] = group.dtype != DType::uint8;
  }
  double total = 0;
  for (const Node& node : real.nodes) {
    if (real.device(node) != Device::npu) continue;
    const ProductPlan& product = plan.products[node.output];
    const bool in_float = product.is_planned && product.dtype == DType::float32;
    total +=
        plan.scheme.latency(real, node, {is_wide[node.inputs[0]], in_float, is_wide[node.output]});
  }
  return total;
}

}  // namespace

std::vector<Promotion> rank_promotions(const Graph& real, const Plan& plan,
                                       std::span<const Impact> impacts) {
  Ranker ranker(real, plan);
  for (const Impact& impact : impacts) ranker.add(impact);
  return ranker.ranked();
}

std::vector<Promotion> affordable(std::span<const Promotion> ranked, double int8_share,
                                  double wanted) {
  constexpr double kept_share = 0.9;
  constexpr double negligible = 0.001;
  double total = 0;
  for (const Promotion& promotion : ranked) total += promotion.impact;
  double macs = std::max(int8_share - kept_share - 1e-9, 0.0);
  double bytes = 1 - kept_share;
  double left = total;
  std::vector<Promotion> taken;
  for (const Promotion& promotion : ranked) {
    if (left <= wanted * total) break;
    if (promotion.mac_share > macs || promotion.byte_share > bytes ||
        promotion.impact < negligible * left ||
        (promotion.site.weights && promotion.to == DType::float32)) {
      continue;
    }
    macs -= promotion.mac_share;
    bytes -= promotion.byte_share;
    left -= promotion.impact;
    taken.push_back(promotion);
  }
  return taken;
}

std::vector<Promotion> sufficient(std::span<const Promotion> ranked, double wanted) {
  double total = 0;
  for (const Promotion& promotion : ranked) total += promotion.impact;
  std::vector<Promotion> taken;
  for (double left = total; taken.size() < ranked.size() && left > wanted * total;) {
    left -= taken.emplace_back(ranked[taken.size()]).impact;
  }
  return taken;
}

std::vector<Promotion> timely(const Graph& real, const Plan& plan, std::vector<Promotion> ranked,
                              double spare_time, double wanted) {
  constexpr size_t most_weighed = 96;  // Each step prices them all, since neighbours share costs.
  constexpr double negligible = 0.002;
  double total = 0;
  for (const Promotion& promotion : ranked) total += promotion.impact;
  ranked.resize(std::min(ranked.size(), most_weighed));
  const double plain = latency_of(real, plan);

  Plan so_far = plan;
  std::vector<Promotion> taken;
  double left = total;
  while (left > wanted * total) {
    const double before = latency_of(real, so_far);
    std::erase_if(ranked, [&](Promotion& promotion) {
      const double after = latency_of(real, promoted(so_far, real, {&promotion, 1}));
      promotion.cost = std::max((after - before) / plain, 1e-6);
      return after > (1 + spare_time) * plain || promotion.impact < negligible * left;
    });
    if (ranked.empty()) break;
    const auto best = std::ranges::max_element(
        ranked, {}, [](const Promotion& one) { return one.impact / one.cost; });
    so_far = promoted(std::move(so_far), real, {&taken.emplace_back(*best), 1});
    left -= best->impact;
    ranked.erase(best);
  }
  return taken;
}

Plan promoted(Plan plan, const Graph& real, std::span<const Promotion> promotions) {
  const Dataflow flow(real);
  std::map<ValueId, DType> tensors;
  for (const Promotion& promotion : promotions) {
    if (!promotion.site.weights) {
      tensors[promotion.site.value] = promotion.to;
      // A table gives no more values than it takes.
      const Node* table = flow.producer(promotion.site.value);
      if (plan.scheme.coverage == Coverage::all_but_sums && table != nullptr &&
          table->as<Unary>() != nullptr) {
        tensors[table->inputs[0]] = promotion.to;
      }
    } else if (DType& dtype = plan.products[promotion.site.value].dtype; dtype != DType::float32) {
      dtype = promotion.to;
    }
  }
  for (ScaleGroup& group : plan.groups) {
    const auto site =
        std::ranges::find_if(group.members, [&](ValueId id) { return tensors.contains(id); });
    if (site == group.members.end() || group.pinned || group.stays_narrow) continue;
    group.dtype = tensors[*site];
    if (plan.scheme.coverage != Coverage::integer_layers) continue;
    for (const ValueId id : products_around(group, plan, flow)) {
      if (!plan.products[id].pinned) plan.products[id].dtype = DType::float32;
    }
  }
  settle_float_layers(plan, real);
  return plan;
}

}  // namespace edgewise
