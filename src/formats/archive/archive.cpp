#include "formats/archive/archive.h"

#include <list>

#include "base/reflect.h"
#include "base/version.h"
#include "formats/archive/zip.h"

#include "formats/json.h"
#include "formats/model_format.h"
#include "ir/serialize.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

constexpr int64_t format_version = 4;
constexpr std::string_view manifest_member = "edgewise.json";
constexpr std::string_view constants_member = "constants.bin";

std::string source_member(const ModelFormat& format) {
  return cat("source/model", format.extension);
}
std::string graph_member(Stage stage) { return cat("graphs/", stage, ".json"); }
// Numbered, so that no name from a model becomes a path that an unzip tool would follow.
std::string external_member(size_t index) { return cat("source/external-", index, ".bin"); }

Archive parse(const FileBytes& file, const Path& path, ArchivePart part) {
  const std::map<std::string, FileBytes> members = open_zip(file);
  const auto member = [&](std::string_view name) -> const FileBytes& {
    const auto found = members.find(std::string(name));
    require(found != members.end(), "it has no `", name, "`");
    return found->second;
  };
  const Document manifest = from_json(member(manifest_member).read());
  check_format_version(read_field<int64_t>(manifest, "version"), format_version, path);
  auto stages = read_field<std::vector<Stage>>(manifest, "stages");
  require(contains(stages, Stage::parsed), "it has no parsed graph");

  Archive archive;
  if (const Document* choices = manifest.find("choices")) archive.choices = *choices;
  if (part == ArchivePart::all) {
    for (const ModelFormat& format : all_formats()) {
      if (members.contains(source_member(format))) {
        archive.source = {&format, member(source_member(format)).read()};
      }
    }
    require(archive.source.format != nullptr, "it has no source model");
    size_t index = 0;
    for (const Document& name : manifest.at("external").as<Document::List>()) {
      archive.source.external[name.as<std::string>()] = member(external_member(index++)).read();
    }
  } else if (manifest.find("smaller") == nullptr) {
    stages = {std::ranges::max(stages)};
  }
  const FileBytes& constants = member(constants_member);
  std::string piece;
  const auto read = [&](int64_t offset, int64_t count) -> std::string_view {
    return piece = constants.part(offset, count).read();
  };
  for (const Stage stage : stages) {
    Model model =
        read_model(manifest.at("description"), from_json(member(graph_member(stage)).read()),
                   {constants.size(), read});
    const auto is_tiled = [](const Node& node) {
      return node.as<Conv>() && node.as<Conv>()->winograd;
    };
    require(stage != Stage::compiled && model.graph.layout == Layout::nchw &&
                std::ranges::none_of(model.graph.nodes, is_tiled),
            "it holds a compiled graph");
    archive.description = std::move(model.description);
    archive.graphs[stage] = std::move(model.graph);
  }
  if (const Document* smaller = manifest.find("smaller")) {
    archive.smaller = read_smaller(*smaller, manifest.at("description"),
                                   from_json(member(graph_member(Stage::parsed)).read()),
                                   {constants.size(), read});
  }
  return archive;
}

}  // namespace

bool looks_like_archive(std::string_view bytes) {
  constexpr std::string_view zip_signature = "PK\3\4";
  constexpr size_t first_name = 30;
  return !bytes.empty() && zip_signature.starts_with(bytes.substr(0, zip_signature.size())) &&
         manifest_member.starts_with(
             bytes.substr(std::min(first_name, bytes.size()), manifest_member.size()));
}

void write_archive(const Archive& archive, Sink sink) {
  std::vector<ZipMember> members{{std::string(manifest_member), {}}};
  ConstantPool constants;
  std::vector<Stage> stages;
  std::list<std::string> texts;  // Members only point at their bytes.
  for (const auto& [stage, graph] : archive.graphs) {
    stages.push_back(stage);
    members.push_back(
        {graph_member(stage), {texts.emplace_back(to_json(write_graph(graph, constants)))}});
  }
  Document manifest;
  put(manifest, "version", format_version);
  if (!archive.smaller.empty()) {
    const Document parsed = write_graph(archive.graphs.at(Stage::parsed), constants);
    put(manifest, "smaller",
        write_smaller(archive.smaller, archive.description, parsed, constants));
  }
  members.push_back({std::string(constants_member), constants.pieces()});
  members.push_back({source_member(*archive.source.format), {archive.source.model}});
  std::vector<std::string> external;
  for (const auto& [name, bytes] : archive.source.external) {
    members.push_back({external_member(external.size()), {bytes}});
    external.push_back(name);
  }
  put(manifest, "producer", program_version());
  put(manifest, "stages", stages);
  put(manifest, "external", external);
  put(manifest, "choices", archive.choices);
  put(manifest, "description", to_document(archive.description));
  members.front().pieces = {texts.emplace_back(to_json(manifest, 1))};
  write_zip(members, sink);
}

Archive read_archive(const FileBytes& file, const Path& path, ArchivePart part) {
  try {
    return parse(file, path, part);
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code, cat("the archive `", path, "` is damaged: ", cause.what()),
                "copy it again, or remake it from the source model");
  }
}

}  // namespace edgewise
