#include "data/dumps/dump_matching.h"

#include <cmath>

#include "data/dumps/line_fit.h"
#include "data/dumps/storage.h"

namespace edgewise {
namespace {

struct Reading {
  DumpMatch match;
  double cost = 0;
  Permutation order;
};

bool is_float(DumpType type) { return type <= DumpType::float16; }

/// Bytes of integers seldom make floats that a network could give.
bool are_sound_floats(const Tensor& numbers) {
  const std::span<const float> values = numbers.values<float>();
  const auto odd = std::ranges::count_if(values, [](float value) {
    return !(std::abs(value) < 1e7F) || (value != 0 && std::abs(value) < 1e-30F);
  });
  return odd <= std::ssize(values) / 50;
}

/// Read with the wrong sign, neighbouring bytes jump where they cross the wrap.
bool bytes_are_signed(const Dumps& dumps) {
  int64_t vote = 0;
  for (const Dump& dump : dumps.all) {
    if (dump.scale && dump.scale->zero_point < 0) return true;
    if (dump.scale && dump.scale->zero_point > INT8_MAX) return false;
    for (size_t at = 1; at < dump.bytes.size(); ++at) {
      const auto jump = [&]<class Byte>(Byte) {
        return std::abs(static_cast<Byte>(dump.bytes[at]) - static_cast<Byte>(dump.bytes[at - 1]));
      };
      vote += jump(uint8_t{}) - jump(int8_t{});
    }
  }
  return vote > 0;
}

bool looks_like_scores(const Tensor& tensor) {
  const std::span<const float> values = tensor.values<float>();
  const float middle = *std::min_element(values.begin(), values.end()) < -0.01F ? 0 : 0.5F;
  return std::ranges::count_if(values, [=](float x) { return x > middle; }) <=
         std::ssize(values) / 20;
}

/// Channels are on axis 1 of a map, and otherwise on the last axis that has so many.
bool apply(const DumpScale& scale, Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const int64_t count = std::ssize(scale.scales);
  int axis = shape.rank() == 4 ? 1 : shape.rank() - 1;
  while (shape.rank() != 4 && axis > 0 && shape[axis] != count) --axis;
  if (count > 1 && count < shape[axis]) return false;
  const int64_t run = dense_strides(shape)[axis];
  int64_t at = 0;
  for (float& value : tensor.mutable_values<float>()) {
    value = (value - scale.zero_point) * scale.scales[at++ / run % shape[axis] % count];
  }
  return true;
}

class Matcher {
 public:
  Matcher(const Dumps& dumps, std::span<const Wanted> wanted)
      : dumps_(dumps), wanted_(wanted), signed_(bytes_are_signed(dumps)), holders_(wanted.size()) {}

  std::vector<std::optional<DumpMatch>> run() {
    for (size_t dump = 0; dump < dumps_.all.size(); ++dump) add_edges(dump);
    std::stable_sort(edges_.begin(), edges_.end(),
                     [](const Edge& a, const Edge& b) { return a.reading.cost < b.reading.cost; });
    for (const Edge& edge : edges_) {
      if (holders_[edge.wanted] == nullptr && !is_placed(edge.dump)) holders_[edge.wanted] = &edge;
    }
    for (size_t dump = 0; dump < dumps_.all.size(); ++dump) {
      std::vector<bool> tried(wanted_.size());
      if (!is_placed(dump)) make_room_for(dump, tried);
    }
    std::vector<std::optional<DumpMatch>> matches(wanted_.size());
    for (const Edge* edge : holders_) {
      if (edge != nullptr) matches[edge->wanted] = edge->reading.match;
    }
    return matches;
  }

 private:
  struct Edge {
    size_t dump;
    size_t wanted;
    Reading reading;
  };

  bool is_placed(size_t dump) const {
    return std::ranges::any_of(
        holders_, [&](const Edge* edge) { return edge != nullptr && edge->dump == dump; });
  }

  bool make_room_for(size_t dump, std::vector<bool>& tried) {
    for (const Edge& edge : edges_) {
      if (edge.dump != dump || tried[edge.wanted]) continue;
      tried[edge.wanted] = true;
      if (holders_[edge.wanted] == nullptr || make_room_for(holders_[edge.wanted]->dump, tried)) {
        holders_[edge.wanted] = &edge;
        return true;
      }
    }
    return false;
  }

  void add_edges(size_t index) {
    const Dump& dump = dumps_.all[index];
    const size_t before = edges_.size();
    // A name may be chance, as `0` is, so it counts only if the size fits.
    for (const bool by_name : {true, false}) {
      for (size_t i = 0; i < wanted_.size(); ++i) {
        if (dump.is_named(wanted_[i].name) != by_name) continue;
        std::optional<Reading> reading = best_reading(dump, wanted_[i]);
        if (!reading) continue;
        const double apart = std::abs(static_cast<double>(i) - static_cast<double>(index));
        reading->cost += by_name ? -10 : 1e-6 * apart;
        edges_.push_back({index, i, std::move(*reading)});
      }
      if (edges_.size() > before) return;
    }
  }

  std::optional<DumpScale> given_scale(const Dump& dump, const Wanted& wanted) const {
    const auto named = dumps_.scales_by_tensor.find(wanted.name);
    return named != dumps_.scales_by_tensor.end() ? named->second : dump.scale;
  }

  std::vector<DumpType> types_for(const Dump& dump, const Wanted& wanted) const {
    using enum DumpType;
    if (dump.array) {
      return {enum_named<DumpType>(name_of(dump.array->type().dtype)).value_or(int32)};
    }
    if (dumps_.type) return {*dumps_.type};
    if (!wanted.expected && !wanted.scale && !given_scale(dump, wanted)) {
      const std::optional<Tensor> floats = dump.numbers(float32);
      if (floats && are_sound_floats(*floats)) return {float32};
    }
    std::vector types{int8, uint8, int16, uint16, int32};
    const bool is_signed = signed_ || (wanted.scale && !given_scale(dump, wanted));
    if (!wanted.expected) types = {is_signed ? int8 : uint8, int16, uint16, int32};
    if (!given_scale(dump, wanted)) types.insert(types.begin(), float32);
    return types;
  }

  std::optional<Reading> best_reading(const Dump& dump, const Wanted& wanted) const {
    std::vector<Reading> readings;
    for (const DumpType type : types_for(dump, wanted)) {
      const std::optional<Tensor> numbers = dump.numbers(type);
      const bool is_guess = !dump.array && !dumps_.type;
      if (!numbers || (is_guess && is_float(type) && !are_sound_floats(*numbers))) continue;
      for (const Storage& storage :
           storages_for(wanted.shape, dump.array ? dump.array->shape() : numbers->shape())) {
        if (auto reading = read(dump, wanted, *numbers, type, storage)) {
          readings.push_back(std::move(*reading));
        }
      }
    }
    if (readings.empty()) return std::nullopt;
    std::stable_sort(readings.begin(), readings.end(),
                     [](const Reading& a, const Reading& b) { return a.cost < b.cost; });
    constexpr double clear_lead = 0.08;
    for (const Reading& other : readings) {
      if (other.order == readings[0].order || other.cost > readings[0].cost + clear_lead) continue;
      readings[0].match.doubt = "its layout cannot be inferred; give --layout";
    }
    return std::move(readings[0]);
  }

  bool is_allowed(const Storage& storage, const Wanted& wanted) const {
    if ((wanted.expected && !dumps_.layout) || storage.order.rank() != 4) return true;
    const bool is_plain = storage.order == identity_order(4);
    if (!is_plain && storage.order != nchw_to_nhwc()) return false;
    return !dumps_.layout || (dumps_.layout == Layout::nchw) == is_plain ||
           (wanted.shape[1] == 1 && !storage.is_padded);
  }

  std::optional<Reading> read(const Dump& dump, const Wanted& wanted, const Tensor& numbers,
                              DumpType type, const Storage& storage) const {
    if (!is_allowed(storage, wanted)) return std::nullopt;
    Reading reading{{&dump, storage.unpack(numbers, wanted.shape),
                     cat(dump.array && type == DumpType::int32 ? "integers" : name_of(type), ", ",
                         storage.text()),
                     ""},
                    0,
                    storage.order};
    DumpMatch& match = reading.match;
    std::optional<DumpScale> scale = given_scale(dump, wanted);
    if (!scale && !is_float(type)) scale = wanted.scale;
    if (scale && !apply(*scale, match.values)) return std::nullopt;
    match.lacks_scale = !scale && !is_float(type);
    reading.cost = wanted.expected ? distance(match, *wanted.expected) : oddness(match, wanted);

    const Layout layout = storage.order == nchw_to_nhwc() ? Layout::nhwc : Layout::nchw;
    if (wanted.layout.value_or(layout) != layout) reading.cost += 0.1;
    if (storage.is_padded) reading.cost += 0.1;
    if (storage.is_padded && !storage.has_blank_padding(numbers, wanted.shape)) {
      reading.cost += 1;  // Blank values among the data would also pass for smoothness.
      match.doubt = "the assumed padding is not blank; check that it is from this model";
    }
    return reading;
  }

  static double oddness(const DumpMatch& match, const Wanted& wanted) {
    if (match.lacks_scale) return 2 + roughness(match.values);
    return roughness(match.values) +
           (looks_like_scores(match.values) == wanted.holds_scores ? 0 : 0.5);
  }

  static double distance(DumpMatch& match, const Tensor& expected) {
    LineFit line;
    const std::span<float> values = match.values.mutable_values<float>();
    for (size_t i = 0; i < values.size(); ++i) line.add(values[i], expected.values<float>()[i]);
    if (match.lacks_scale && line.gain() > 0) {
      for (float& value : values) value = static_cast<float>(value * line.gain() + line.offset());
      match.reading += cat(", with the fitted scale ", line.gain(), " and zero point ",
                           fixed_text(-line.offset() / line.gain(), 0));
    }
    return 1 - line.correlation();
  }

  const Dumps& dumps_;
  std::span<const Wanted> wanted_;
  bool signed_;
  std::vector<Edge> edges_;
  std::vector<const Edge*> holders_;  ///< For each wanted tensor.
};

}  // namespace

std::vector<std::optional<DumpMatch>> match_dumps(const Dumps& dumps,
                                                  std::span<const Wanted> wanted) {
  for (const auto& entry : dumps.scales_by_tensor) {
    if (std::ranges::none_of(wanted, [&](const Wanted& one) { return one.name == entry.first; })) {
      throw Error("usage"_code,
                  cat("--quantization names `", entry.first, "`, which is not a file or tensor"),
                  cat("use a file's stem, such as `", dumps.all.front().name, "`"));
    }
  }
  return Matcher(dumps, wanted).run();
}

std::vector<const Dump*> left_over(const Dumps& dumps,
                                   std::span<const std::optional<DumpMatch>> matches) {
  std::vector<const Dump*> rest;
  for (const Dump& dump : dumps.all) {
    const auto uses_it = [&](const auto& match) { return match && match->dump == &dump; };
    if (std::ranges::none_of(matches, uses_it)) rest.push_back(&dump);
  }
  return rest;
}

void report_matches(std::span<const Wanted> wanted,
                    std::span<const std::optional<DumpMatch>> matches, Reporter& reporter) {
  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<DumpMatch>& match = matches[i];
    if (!match) continue;
    const std::string text =
        cat("reading `", match->dump->label(), "` as `", wanted[i].name, "`: ", match->reading);
    match->doubt.empty() ? reporter.note("tensor-inferred"_code, text)
                         : reporter.warn("tensor-inferred"_code, text, match->doubt);
  }
}

}  // namespace edgewise
