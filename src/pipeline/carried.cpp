#include "pipeline/metadata.h"

#include "base/reflect.h"
#include "formats/json.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

constexpr auto inputs_key = "edgewise.inputs";
constexpr auto names_key = "edgewise.class_names";

struct CarriedInput {
  std::optional<Preprocessing> preprocessing;
  std::optional<Camera> camera;

  static void fields(auto& self, auto&& field) {
    field("recipe", self.preprocessing);
    field("camera", self.camera);
  }
};

}  // namespace

std::map<std::string, std::string> metadata_to_carry(const Description& description) {
  std::map<std::string, std::string> metadata;
  Document inputs;
  for (const Port& port : description.inputs) {
    if (port.preprocessing) put(inputs, port.name, CarriedInput{port.preprocessing, port.camera});
  }
  if (inputs.is<Document::Map>()) metadata[inputs_key] = to_json(inputs);
  if (const auto tasks = named_tasks_of(description); !tasks.empty()) {
    metadata[carried_tasks_key] = join(tasks, ",");
  }
  if (!description.class_names.empty()) {
    metadata[names_key] = to_json(to_document(description.class_names));
  }
  return metadata;
}

void adopt_carried_metadata(const std::map<std::string, std::string>& metadata,
                            Description& description, Reporter& reporter) try {
  if (metadata.contains(names_key)) {
    auto names = from_document<std::vector<std::string>>(from_json(metadata.at(names_key)));
    if (std::ssize(names) == description.classes()) description.class_names = std::move(names);
  }
  if (!metadata.contains(inputs_key)) return;
  const Document inputs = from_json(metadata.at(inputs_key));
  for (Port& port : description.inputs) {
    if (inputs.find(port.name) == nullptr) continue;
    const auto [preprocessing, camera] = read_field<CarriedInput>(inputs, port.name);
    require(preprocessing.has_value(), "it has no preprocessing");
    Port described = port;
    described.preprocessing = preprocessing;
    described.camera = camera;
    check_port(described);
    port = described;
    reporter.note("recipe-inferred"_code, cat("the file states the preprocessing of `", port.name,
                                              "`: ", preprocessing.value().flags()));
  }
} catch (const Invalid& cause) {
  reporter.note("recipe-inferred"_code,
                cat("not taking the preprocessing that the file states: ", cause.what()),
                "set it with flags");
}

}  // namespace edgewise
