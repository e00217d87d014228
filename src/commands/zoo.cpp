#include "commands/zoo.h"

#include "formats/yaml.h"
#include "output/output_files.h"
#include "zoo/catalogue.h"
#include "zoo/query/query.h"

namespace edgewise {
namespace {

const Path& required_root(const ZooOptions& options) {
  if (options.root) return *options.root;
  throw Error("usage"_code, "--zoo is required",
              "give it the `cfg` folder of a Hailo Model Zoo, which holds `networks` and `base`");
}

}  // namespace

ZooListing list_zoo(const ZooOptions& options, Reporter& /*reporter*/) {
  return {Zoo(required_root(options)).names()};
}

ZooInfo describe_network(const ZooOptions& options, Reporter& reporter) {
  Zoo zoo(required_root(options));
  const Path file = zoo.file_of(options.network);
  const Document config = zoo.resolve(file);
  const Document* info = config.find("info");
  return {zoo_defaults_of(zoo, file, config, reporter),
          info != nullptr && info->is<Document::Map>() ? *info : Document(Document::Map{})};
}

ZooConfig resolve_network(const ZooOptions& options, Reporter& reporter) {
  Zoo zoo(required_root(options));
  ZooConfig result{zoo.resolve(zoo.file_of(options.network)), {}};
  if (!options.output) return result;
  std::vector<Path> inputs;
  inputs.reserve(zoo.sources().size());
  for (const auto& source : zoo.sources()) inputs.push_back(source.first);
  OutputFiles output(inputs);
  output.add(*options.output, to_yaml(result.config));
  result.files = output.commit(reporter);
  return result;
}

ZooAnswer query_zoo(const ZooOptions& options, Reporter& reporter) {
  if (!options.cache) required_root(options);
  const Query query(options.query);
  return {query.search(load_catalogue(options.root, options.cache, reporter))};
}

}  // namespace edgewise
