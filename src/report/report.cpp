#include "report/report.h"

namespace edgewise {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; }
th, td { text-align: left; vertical-align: top; padding: .25rem 1.5rem .25rem 0; }
th, td { border-bottom: 1px solid #8884; }
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool special = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    html += special ? cat("&#", int{c}, ";") : std::string(1, c);
  }
  return html;
}

std::string section(const Table& table) {
  std::string html = cat("<h2>", escaped(table.title), "</h2>\n<table>\n");
  for (const auto& row : table.rows) {
    const std::string_view tag = &row == &table.rows.front() ? "th" : "td";
    html += "<tr>";
    for (const std::string& cell : row) html += cat("<", tag, ">", escaped(cell), "</", tag, ">");
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::vector<Table> describe(const Description& description) {
  Table inputs{"Inputs", {{"name", "shape", "type", "preprocessing"}}};
  for (const Port& port : description.inputs) {
    const std::string unknown = port.layout ? "unknown" : "not a picture";
    inputs.rows.push_back(
        {port.name, cat(port.shape), port.dtype,
         cat(port.recipe ? port.recipe->flags() : unknown,
             port.camera ? " " + port.camera->flags() : "",
             port.in_graph ? "; then in the graph, " + port.in_graph->text() : "")});
  }
  Table outputs{"Outputs", {{"name", "shape", "type"}}};
  for (const Port& port : description.outputs) {
    outputs.rows.push_back({port.name, cat(port.varies ? "up to " : "", port.shape), port.dtype});
  }
  if (description.cut.empty()) return {inputs, outputs};

  Table cut{"Cut (the tail after it runs on the host, in float)",
            {{"node", "shape", "role", "stride"}}};
  for (const CutPoint& point : description.cut) {
    cut.rows.push_back(
        {point.node, cat(point.shape), cat(point.role), point.stride ? cat(*point.stride) : "-"});
  }
  return {inputs, outputs, cut};
}

std::string summarize(const Description& description) {
  const std::string classes = counted(description.classes(), "class");
  if (!description.detector) return description.classifier ? cat("classifier with ", classes) : "";
  const Detector& detector = *description.detector;
  std::string boxes = cat(detector.box_coding, " boxes");
  if (detector.box_coding == BoxCoding::dfl) {
    boxes = cat("DFL boxes of ", *detector.reg_max, " bins");
  }
  if (detector.anchors) {
    boxes =
        cat(detector.box_coding == BoxCoding::prior ? "priors " : "anchors ", *detector.anchors);
  }
  std::string extra;
  if (detector.masks) extra = cat(counted(*detector.masks, "mask"), ", ");
  if (detector.keypoints) extra = cat(counted(detector.keypoints->count, "keypoint"), ", ");
  if (detector.angle) extra = "angles, ";
  return cat("detector with ", classes, ", ", extra, "strides ", detector.strides, " and ", boxes);
}

std::string report_page(std::string_view title, std::span<const Table> tables,
                        std::span<const Diagnostic> diagnostics) {
  std::string html =
      cat("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>", escaped(title),
          "</title>\n<style>", style, "</style>\n<h1>", escaped(title), "</h1>\n");
  for (const Table& table : tables) html += section(table);
  Table findings{"Diagnostics", {{"code", "message", "help"}}};
  for (const Diagnostic& d : diagnostics) {
    findings.rows.push_back({cat(d.severity, "[", d.code, "]"), d.message, d.help});
  }
  return diagnostics.empty() ? html : html + section(findings);
}

}  // namespace edgewise
