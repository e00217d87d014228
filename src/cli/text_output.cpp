#include "cli/output.h"
#include "cli/terminal.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "report/verdict.h"

namespace edgewise::cli {
namespace {

std::string scaled(int64_t amount, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T"};
  auto value = static_cast<double>(amount);
  size_t prefix = 0;
  for (; value >= 1000 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  return cat(fixed_text(value, prefix == 0 ? 0 : 2), " ", prefixes[prefix], unit);
}

void print_description(std::ostream& out, const Description& description,
                       std::span<const SegmentSummary> segments) {
  if (const std::string kind = summarize(description); !kind.empty()) out << "A " << kind << '\n';
  for (const Table& table : describe(description)) print(out, table);
  if (!description.cut_reason.empty()) out << "Why: " << printable(description.cut_reason) << '\n';
  if (const std::string flags = cut_flags(description); !flags.empty()) {
    out << "As flags, also for a vendor's parser:\n  " << printable(flags) << '\n';
  }
  if (segments.size() > (description.cut.empty() ? 1 : 2) || description.views) {
    print(out, describe(segments));
  }
}

std::string as_prose(const Document& value) {
  if (value.is<std::string>()) return value.as<std::string>();
  if (!value.is<Document::List>()) return to_json(value);
  return join(mapped(value.as<Document::List>(), as_prose));
}

Table preprocessing_table(const ZooDefaults& zoo_defaults) {
  Table table{"Preprocessing", {{"flag", "value"}}};
  const auto add = [&](const char* flag, std::string value) {
    if (!value.empty()) table.rows.push_back({flag, std::move(value)});
  };
  if (zoo_defaults.color) add("--color", cat(*zoo_defaults.color));
  add("--mean", join(zoo_defaults.mean, ","));
  add("--std", join(zoo_defaults.deviation, ","));
  if (zoo_defaults.fit) {
    add("--resize", Preprocessing{.fit = *zoo_defaults.fit, .short_side = zoo_defaults.short_side}
                        .resize_flag());
  }
  if (zoo_defaults.pad_value) add("--pad-value", cat(*zoo_defaults.pad_value));
  if (table.rows.size() == 1) table.title = "The zoo states no preprocessing";
  return table;
}

}  // namespace

void print(std::ostream& out, const BuildResult& result) {
  print_description(out, result.description, result.segments);
  if (!result.comparison.outputs.empty()) print(out, describe(result.comparison.outputs));
  if (result.verdict) print(out, compare(std::span(&*result.verdict, 1)));
  if (result.quantization) {
    if (result.quantization->drift) out << '\n' << result.quantization->drift_in_words << '\n';
    for (const Table& table : describe(*result.quantization)) print(out, table);
  }
  print_files(out, result.files);
  if (result.build) print(out, *result.build);
}

void print(std::ostream& out, const Inspection& result) {
  print_description(out, result.description, result.segments);
  Table operators{cat("Operators, as ", result.stage), {{"operator", "count"}}};
  for (const auto& [label, count] : result.operators) operators.rows.push_back({label, cat(count)});
  print(out, operators);
  print(out, Table{"Cost",
                   {{"MACs", "in int8", "constants", "inputs", "outputs", "arena"},
                    {scaled(result.cost.macs, ""),
                     cat(fixed_text(100 * result.cost.int8_share(), 1), "%"),
                     scaled(result.cost.constant_bytes, "B"), scaled(result.input_bytes, "B"),
                     scaled(result.output_bytes, "B"), scaled(result.arena_bytes, "B")}}});
}

void print(std::ostream& out, const SampleResult& sample, const Description& description) {
  if (const auto& [frame, time] = sample.moment; time) {
    out << "frame " << frame << " at " << fixed_text(*time, 2)
        << " s: " << printable(caption_of(sample.findings, description)) << '\n';
    return;
  }
  for (const Task* task : tasks_of(description)) {
    print(out, task->table(sample.input, sample.findings, description));
  }
}

void print(std::ostream& out, const RunResult& result) {
  print(out, result.device);
  if (result.video) out << result.video->text() << '\n';
  print_files(out, result.files);
}

void print(std::ostream& out, const EvalResult& result) {
  print(out, result.device);
  Table table{cat(result.is_against_float ? "Against the float model, on " : "Accuracy on ",
                  counted(result.samples, "image")),
              {{"metric", "percent"}}};
  for (const auto& [name, percent] : result.metrics) {
    table.rows.push_back({name, fixed_text(percent, 2)});
  }
  if (!result.in_float.empty()) table.rows[0] = {"metric", "quantized", "float", "loss"};
  for (size_t i = 0; i < result.in_float.size(); ++i) {
    const double in_float = result.in_float[i].second;
    table.rows[i + 1].push_back(fixed_text(in_float, 2));
    table.rows[i + 1].push_back(fixed_text(in_float - result.metrics[i].second, 2));
  }
  print(out, table);
  Table classes{"Classes", {{"label", "IoU"}}};
  for (size_t i = 0; i < result.class_overlaps.size(); ++i) {
    if (const auto own = result.class_overlaps[i]) {
      classes.rows.push_back({result.class_labels[i], fixed_text(*own, 2)});
    }
  }
  if (classes.rows.size() > 1) print(out, classes);
  Table worst{"Images that lost the most", {{"quantized", "float", "image"}}};
  for (const auto& [input, quantized, in_float] : result.worst) {
    worst.rows.push_back({fixed_text(quantized, 1), fixed_text(in_float, 1), input});
  }
  if (!result.worst.empty()) print(out, worst);
}

void print(std::ostream& out, const ExplainResult& result) {
  if (result.entries.size() == 1) {
    out << result.entries[0].code << "\n\n" << result.entries[0].text << '\n';
    return;
  }
  Table table{"Diagnostics", {{"code", "meaning"}}};
  for (const auto& [code, text] : result.entries) {
    table.rows.push_back({code, text.substr(0, text.find('\n'))});
  }
  print(out, table);
}

void print(std::ostream& out, const BenchResult& result) {
  print(out, result.device, result.runtime);
  Table layers{"Layers", {{"ms", "GMAC/s", "of peak", "kernel", "operator", "shape", "node"}}};
  for (const LayerTime& layer : result.layers) {
    const std::string rate =
        layer.macs > 0 ? fixed_text(static_cast<double>(layer.macs) / layer.median_ms / 1e6, 1)
                       : "-";
    layers.rows.push_back({fixed_text(layer.median_ms, 3), rate,
                           layer.macs > 0 ? cat(fixed_text(100 * layer.peak_share, 0), "%") : "-",
                           layer.kernel, layer.op, cat(layer.shape), layer.node});
  }
  if (!result.layers.empty()) print(out, layers);

  Table times{cat(counted(result.runs, "run"),
                  result.batch > 1 ? cat(" of ", result.batch, " samples") : "", " on ",
                  counted(result.threads, "thread"), " with ", result.isa, " kernels"),
              {{"latency to", "median ms", "p90 ms", "per second"}}};
  const auto add = [&](const char* what, const Latency& latency) {
    times.rows.push_back({what, fixed_text(latency.median, 2), fixed_text(latency.p90, 2),
                          fixed_text(result.per_second(latency), 1)});
  };
  add("all outputs", result.latency);
  if (result.decoded) add("decoded results", *result.decoded);
  if (result.frame) add("results, from a frame", result.frame->whole);
  print(out, times);
  if (result.frame) {
    out << "Reading the frame and decoding add " << fixed_text(100 * result.frame->overhead, 1)
        << "% to the network's latency\nWith several frames at once, as in a video: "
        << fixed_text(result.frame->frames_per_second, 1) << " a second\n";
  }
  if (result.arena_bytes == 0 && result.device) return;

  const auto mib = [](int64_t bytes) {
    return fixed_text(static_cast<double>(bytes) / (1 << 20), 1);
  };
  print(out,
        Table{"Footprint",
              {{"load ms", "memory MiB", "arena MiB", "a core's peak GMAC/s in int8", "in float"},
               {fixed_text(result.load_ms, 1),
                result.memory_bytes ? mib(*result.memory_bytes) : "-", mib(result.arena_bytes),
                fixed_text(result.peak_gmacs.int8, 0), fixed_text(result.peak_gmacs.float32, 0)}}});
}

void print(std::ostream& out, const ZooListing& result) {
  for (const std::string& name : result.networks) out << printable(name) << '\n';
}

void print(std::ostream& out, const ZooInfo& result) {
  const ZooDefaults& zoo_defaults = result.zoo_defaults;
  Table about{zoo_defaults.network, {{"property", "value"}}};
  for (const auto& [key, value] : result.info.as<Document::Map>()) {
    if (!value.is<std::nullptr_t>()) about.rows.push_back({key, as_prose(value)});
  }
  print(out, about);
  Table cut{"Cut", {{"side", "node"}}};
  for (const std::string& node : zoo_defaults.start_nodes) cut.rows.push_back({"start", node});
  for (const std::string& node : zoo_defaults.end_nodes) cut.rows.push_back({"end", node});
  if (cut.rows.size() == 1) cut.title = "The zoo names no start or end nodes";
  print(out, cut);
  print(out, preprocessing_table(zoo_defaults));
}

void print(std::ostream& out, const ZooConfig& result) {
  if (result.files.empty()) out << to_yaml(result.config);
  print_files(out, result.files);
}

void print(std::ostream& out, const ZooAnswer& result) { out << to_json(result.result, 2) << '\n'; }

}  // namespace edgewise::cli
