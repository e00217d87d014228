#pragma once

#include "quantize/plan.h"
#include "quantize/sensitivity.h"

// Promotes the roundings that cause the most error for their cost.

namespace edgewise {

struct Promotion {
  RoundingSite site;  ///< The worst one that it fixes.
  DType to = DType::uint16;
  double impact = 0;      ///< The distortion that it removes.
  double mac_share = 0;   ///< Of the multiply-adds, which leave 8 bits.
  double byte_share = 0;  ///< Of the weights, which leave 4 bits.
  double cost = 0;        ///< Roughly, as a share of the model's time or size.
};

/// Those that the scheme runs and no request forbids, the best value first.
std::vector<Promotion> rank_promotions(const Graph& real, const Plan& plan,
                                       std::span<const Impact> impacts);

/// Enough to leave `wanted` of the error, as far as nine tenths of the multiply-adds stay in 8 bits
/// and nine tenths of the 4-bit weights stay so.
std::vector<Promotion> affordable(std::span<const Promotion> ranked, double int8_share,
                                  double wanted);

/// The first ones, until only the `wanted` share of the impact is left, whatever they cost.
std::vector<Promotion> sufficient(std::span<const Promotion> ranked, double wanted);

/// The same for a chip whose latency is modelled, as far as that grows by at most `spare_time`.
std::vector<Promotion> timely(const Graph& real, const Plan& plan, std::vector<Promotion> ranked,
                              double spare_time, double wanted);

Plan promoted(Plan plan, const Graph& real, std::span<const Promotion> promotions);

}  // namespace edgewise
