#include "toolchains/record.h"

#include "base/reflect.h"
#include "formats/json.h"
#include "targets/manifest.h"

namespace edgewise {
namespace {

template <class Number>
void add_estimate(std::optional<Number>& total, const Document& json, std::string_view key,
                  int32_t repeat) {
  if (const auto own = read_field<std::optional<Number>>(json, key)) {
    total = total.value_or(0) + repeat * *own;
  }
}

}  // namespace

std::vector<BuiltLayer> BuildRecord::off_the_npu() const {
  std::vector<BuiltLayer> own = layers;
  std::erase_if(own, [](const BuiltLayer& layer) { return layer.device == Device::npu; });
  return own;
}

SourceNames::SourceNames(const Path& bundle, std::span<const std::string> stems) {
  for (const std::string& stem : stems) {
    const Path path = bundle / cat(stem, sources_ending);
    if (!is_file(path)) continue;
    const Document json = from_json(read_file(path));
    for (const auto& [name, source] : json.as<Document::Map>()) {
      sources_.emplace(name, source.as<std::string>());
    }
  }
}

std::optional<std::string> SourceNames::behind(std::string_view name) const {
  while (!name.empty()) {
    if (const auto found = sources_.find(name); found != sources_.end()) return found->second;
    const size_t joint = name.find_last_of("_/#.:-");
    name = name.substr(0, joint == std::string_view::npos ? 0 : joint);
  }
  return std::nullopt;
}

std::vector<std::string> SourceNames::named_in(std::string_view message) const {
  std::string words(message);
  constexpr std::string_view dividers = "'\"`()[]{},=\n";
  std::ranges::replace_if(
      words, [&](char c) { return contains(dividers, c); }, ' ');
  std::vector<std::string> nodes;
  for (const std::string_view word : split(words, ' ')) {
    // Many tensors are called by a number, and so are sizes.
    if (parse_float(word) && message.find(cat("'", word, "'")) == std::string_view::npos) continue;
    std::optional<std::string> node = behind(word);
    if (!node) node = behind(word.substr(word.find(':') + 1));
    if (node && !contains(nodes, *node)) nodes.push_back(*node);
  }
  return nodes;
}

void add_record(BuildRecord& record, const Path& compiled, std::string_view stem, int32_t repeat,
                const SourceNames& names) {
  const Path path = compiled / cat(stem, record_ending);
  require(is_file(path), "it has written no model for ", stem);
  const Document json = from_json(read_file(path));
  append(record.files, read_field<std::vector<std::string>>(json, "files"));
  for (BuiltLayer& layer : read_field<std::vector<BuiltLayer>>(json, "layers")) {
    layer.node = names.behind(layer.name);
    record.layers.push_back(std::move(layer));
  }
  add_estimate(record.cycles, json, "cycles", repeat);
  add_estimate(record.latency_ms, json, "latency_ms", repeat);
  add_estimate(record.memory_traffic, json, "memory_traffic", repeat);
}

}  // namespace edgewise
