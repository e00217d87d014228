#pragma once

#include "report/drawing.h"
#include "report/tables.h"

// What the report shows. The scripts under page/ read it by these keys.

namespace edgewise {

enum class Tone { plain, good, doubtful, bad };
constexpr auto names(Tone) { return std::array{"plain", "good", "doubtful", "bad"}; }

/// The answer to one of the first screen's questions.
struct Answer {
  Tone tone = Tone::plain;
  std::string headline;
  std::vector<std::string> details;

  static void fields(auto& self, auto&& field) {
    field("tone", self.tone);
    field("headline", self.headline);
    field("details", self.details);
  }
};

struct NextStep {
  std::string text;
  std::vector<std::string> command;  ///< Word by word; it may be empty.

  static void fields(auto& self, auto&& field) {
    field("text", self.text);
    field("command", self.command);
  }
};

/// What the commands for a picked cut are made of.
struct CommandParts {
  std::string file;                   ///< As the user gave it.
  std::string model;                  ///< For a vendor's tool.
  std::string format;                 ///< `onnx` or `tflite`.
  bool unpacks = false;               ///< `model` must first be taken from `file`.
  bool states_shapes = false;         ///< `model` may leave its input shapes free.
  std::vector<std::string> edgewise;  ///< The whole command, but for the cut.
  std::optional<std::string> vendor;
  std::string arch;

  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("model", self.model);
    field("format", self.format);
    field("unpacks", self.unpacks);
    field("states_shapes", self.states_shapes);
    field("edgewise", self.edgewise);
    field("vendor", self.vendor);
    field("arch", self.arch);
  }
};

struct LayerFigures {
  std::vector<std::string> nodes;
  double snr_db = 0;
  std::array<float, 2> seen{};  ///< The least and the greatest value in float.
  std::array<float, 2> held{};  ///< What its integers can stand for.

  static void fields(auto& self, auto&& field) {
    field("nodes", self.nodes);
    field("snr_db", self.snr_db);
    field("seen", self.seen);
    field("held", self.held);
  }
};

struct TimeFigure {
  std::string node;
  std::string op;
  double ms = 0;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("op", self.op);
    field("ms", self.ms);
  }
};

/// What one stage finds in an image.
struct Shown {
  std::string address;  ///< Of the annotated image, as `data:`.
  std::string caption;

  Shown() = default;
  Shown(const Image& image, const Findings& findings, const Description& description);

  static void fields(auto& self, auto&& field) {
    field("address", self.address);
    field("caption", self.caption);
  }
};

struct ImagePair {
  std::string name;
  Shown in_float;
  Shown quantized;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("float", self.in_float);
    field("quantized", self.quantized);
  }
};

struct Page {
  std::string title;
  std::string subtitle;
  std::string network_device = "NPU";  ///< What to call the device that is not the host.
  Answer fit;
  Answer accuracy;
  std::vector<NextStep> steps;
  std::optional<Drawing> drawing;
  std::optional<CommandParts> commands;  ///< Null if the cut cannot be changed.
  std::vector<LayerFigures> layers;
  std::vector<TimeFigure> times;
  std::string timed_on;
  std::vector<ImagePair> images;
  std::vector<Table> tables;
  std::vector<Diagnostic> violations;  ///< One for each node and rule.
  std::vector<Diagnostic> diagnostics;
  bool is_built = false;  ///< By the vendor's compiler.

  static void fields(auto& self, auto&& field) {
    field("title", self.title);
    field("subtitle", self.subtitle);
    field("network_device", self.network_device);
    field("fit", self.fit);
    field("accuracy", self.accuracy);
    field("steps", self.steps);
    field("graph", self.drawing);
    field("commands", self.commands);
    field("layers", self.layers);
    field("times", self.times);
    field("timed_on", self.timed_on);
    field("images", self.images);
    field("tables", self.tables);
    field("violations", self.violations);
    field("diagnostics", self.diagnostics);
  }
};

/// One file that needs no other. All that comes from the user is data in it, and never markup.
std::string to_html(const Page& page);

}  // namespace edgewise
