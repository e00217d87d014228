#include "report/folding.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/supervisor.h"

namespace edgewise {
namespace {

constexpr size_t largest_block = 96;
constexpr int most_rounds = 40;
constexpr uint64_t pinned = 0;

uint64_t mixed(uint64_t hash, uint64_t value) {
  constexpr uint64_t golden = 0x9e3779b97f4a7c15;
  return ((hash ^ (hash >> 29)) * golden + value + 1) * golden | 1;
}

/// An item at the top, with the places of those that it reads.
struct Unit {
  int item = 0;
  uint64_t kind = pinned;
  std::set<int> from;
};

/// The first `size` units of the walk back from `exit`.
struct Region {
  int exit = 0;
  size_t size = 0;
};

class Folder {
 public:
  explicit Folder(const std::vector<Vertex>& vertices) : vertices_(std::ssize(vertices)) {
    std::map<std::string, uint64_t> kinds{{"", pinned}};
    for (const auto& [kind, from] : vertices) {
      units_.push_back({static_cast<int>(units_.size()),
                        kinds.emplace(kind, kinds.size()).first->second,
                        {from.begin(), from.end()}});
    }
  }

  Folding run() {
    for (int round = 0; round < most_rounds && fold_best(); ++round) stop_if_cancelled();
    for (const Unit& unit : units_) folding_.top.push_back(unit.item);
    return std::move(folding_);
  }

 private:
  /// Adds to `regions_` each that ends at `exit`, by the hash of its units' kinds and wiring.
  void walk_back(int exit) {
    std::vector<int>& walk = walks_[exit];
    std::set<int> frontier{exit};
    uint64_t hash = 0;
    bool holds_blocks = false;
    while (!frontier.empty() && walk.size() < largest_block) {
      const int next = *frontier.rbegin();
      frontier.erase(next);
      if (units_[next].kind == pinned) return;
      hash = mixed(hash, units_[next].kind);
      for (const int reader : next == exit ? std::span<const int>() : readers_[next]) {
        const auto place = std::find(walk.begin(), walk.end(), reader);
        if (place == walk.end()) return;
        hash = mixed(hash, place - walk.begin());
      }
      hash = mixed(hash, units_[next].from.size());
      walk.push_back(next);
      frontier.insert(units_[next].from.begin(), units_[next].from.end());
      holds_blocks = holds_blocks || units_[next].item >= vertices_;
      // A box for just two blocks hides nothing.
      if (frontier.size() == 1 && walk.size() >= (holds_blocks ? 3 : 2)) {
        regions_[hash].push_back({exit, walk.size()});
      }
    }
  }

  std::span<const int> members(const Region& region) const {
    return std::span(walks_[region.exit]).first(region.size);
  }

  std::vector<Region> without_overlaps(const std::vector<Region>& alike) {
    std::vector<Region> kept;
    ++stamp_;
    for (const Region& region : alike) {
      const std::span<const int> own = members(region);
      if (std::ranges::any_of(own, [&](int at) { return stamps_[at] == stamp_; })) {
        continue;
      }
      for (const int at : own) stamps_[at] = stamp_;
      kept.push_back(region);
    }
    return kept;
  }

  bool fold_best() {
    const auto count = static_cast<int>(units_.size());
    readers_.assign(count, {});
    walks_.assign(count, {});
    stamps_.resize(count);
    regions_.clear();
    for (int at = 0; at < count; ++at) {
      for (const int source : units_[at].from) readers_[source].push_back(at);
    }
    for (int at = 0; at < count; ++at) walk_back(at);

    size_t most_saved = 1;
    std::vector<Region> best;
    uint64_t kind = pinned;
    for (const auto& [hash, alike] : regions_) {
      const size_t each = alike[0].size - 1;
      if ((alike.size() - 1) * each <= most_saved) continue;
      std::vector<Region> kept = without_overlaps(alike);
      if ((kept.size() - 1) * each <= most_saved) continue;
      most_saved = (kept.size() - 1) * each;
      best = std::move(kept);
      kind = hash;
    }
    if (!best.empty()) contract(best, kind);
    return !best.empty();
  }

  void contract(const std::vector<Region>& regions, uint64_t kind) {
    std::vector<bool> gone(units_.size());
    for (const Region& region : regions) {
      const std::span<const int> own = members(region);
      Block block{{}, static_cast<int>(regions.size())};
      std::set<int> from;
      for (auto at = own.rbegin(); at != own.rend(); ++at) {
        block.items.push_back(units_[*at].item);
        from.merge(units_[*at].from);
        gone[*at] = *at != region.exit;
      }
      for (const int at : own) from.erase(at);
      units_[region.exit] = {static_cast<int>(vertices_ + std::ssize(folding_.blocks)), kind, from};
      folding_.blocks.push_back(std::move(block));
    }
    std::vector<int> places(units_.size());
    std::vector<Unit> rest;
    for (size_t at = 0; at < units_.size(); ++at) {
      if (gone[at]) continue;
      places[at] = static_cast<int>(rest.size());
      Unit& unit = rest.emplace_back(Unit{units_[at].item, units_[at].kind, {}});
      for (const int source : units_[at].from) unit.from.insert(places[source]);
    }
    units_ = std::move(rest);
  }

  int64_t vertices_;
  Folding folding_;
  std::vector<Unit> units_;
  // Of one round, by a unit's place.
  std::vector<std::vector<int>> readers_;
  std::vector<std::vector<int>> walks_;
  std::map<uint64_t, std::vector<Region>> regions_;
  std::vector<size_t> stamps_;
  size_t stamp_ = 0;
};

}  // namespace

Folding fold_repeats(const std::vector<Vertex>& vertices) { return Folder(vertices).run(); }

}  // namespace edgewise
