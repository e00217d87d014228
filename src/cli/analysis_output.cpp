#include "cli/output.h"
#include "cli/terminal.h"

namespace edgewise::cli {
namespace {

Document difference_json(const Difference& difference) {
  Document json;
  put(json, "snr_db", difference.snr_db());
  put(json, "cosine", difference.cosine());
  return json;
}

Document results_json(std::span<const Difference> results, std::span<const std::string> parts) {
  Document::List list;
  for (size_t i = 0; i < parts.size(); ++i) {
    put(list.emplace_back(difference_json(results[i])), "name", parts[i]);
  }
  return Document(std::move(list));
}

Document impact_json(const std::optional<Impact>& impact, std::span<const std::string> parts) {
  Document json;
  if (!impact) return json;
  put(json, "dtype", impact->site.storage.dtype);
  put(json, "alone", difference_json(impact->local));
  put(json, "results", results_json(impact->results, parts));
  put(json, "estimated", impact->is_estimated);
  return json;
}

std::string cell(const Difference& difference) {
  return cat(fixed_text(difference.snr_db(), 1), " (", fixed_text(difference.cosine(), 4), ")");
}

std::vector<std::string> row_of(const LayerError& layer, size_t parts, double total) {
  std::vector<std::string> row{layer.node, layer.op,
                               cat(fixed_text(100 * layer.distortion() / total, 1), "%"),
                               cell(layer.accumulated)};
  std::vector<Difference> effects(parts);
  for (const std::optional<Impact>* impact : {&layer.weights, &layer.activations}) {
    row.push_back(*impact ? cell((*impact)->local) : "-");
    for (size_t i = 0; *impact && i < parts; ++i) {
      if ((*impact)->results[i].noise >= effects[i].noise) effects[i] = (*impact)->results[i];
    }
  }
  for (const Difference& effect : effects) row.push_back(cell(effect));
  return row;
}

}  // namespace

Document as_json(const Analysis& analysis) {
  Document json;
  put(json, "samples", analysis.samples);
  put(json, "results", results_json(analysis.results, analysis.parts));
  put(json, "layers", mapped(analysis.layers, [&](const LayerError& layer) {
        Document entry;
        put(entry, "node", layer.node);
        put(entry, "operator", layer.op);
        put(entry, "tensor", layer.tensor);
        put(entry, "effect_db", decibels(layer.distortion()));
        put(entry, "accumulated", difference_json(layer.accumulated));
        put(entry, "weights", impact_json(layer.weights, analysis.parts));
        put(entry, "activations", impact_json(layer.activations, analysis.parts));
        return entry;
      }));
  put(json, "cure", analysis.fix);
  return json;
}

void print(std::ostream& out, const Analysis& analysis) {
  Table results{cat("The quantized model against float, on ", counted(analysis.samples, "sample")),
                {{"result", "SQNR in dB (cosine)"}}};
  Table layers{
      cat("Worst of ", counted(analysis.layers.size(), "layer"), ", as SQNR in dB (cosine)"),
      {{"node", "operator", "error share", "accumulated", "weights alone", "activations alone"}}};
  for (size_t i = 0; i < analysis.parts.size(); ++i) {
    results.rows.push_back({analysis.parts[i], cell(analysis.results[i])});
    layers.rows[0].push_back("effect on " + analysis.parts[i]);
  }
  double total = 0;
  for (const LayerError& layer : analysis.layers) total += layer.distortion();
  for (size_t i = 0; i < std::min(analysis.top, analysis.layers.size()); ++i) {
    layers.rows.push_back(row_of(analysis.layers[i], analysis.parts.size(), total));
  }
  print(out, results);
  print(out, layers);
  if (analysis.fix.empty()) {
    out << "No layer stands out.\n";
    return;
  }
  out << "To fix the worst layers, add to `convert` or `optimize`:\n ";
  for (const std::string& word : analysis.fix) out << ' ' << printable(shell_word(word));
  out << '\n';
}

}  // namespace edgewise::cli
