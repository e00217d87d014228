#pragma once

#include <optional>

#include "zoo/defaults.h"

namespace edgewise {

/// Each `zoo` verb reads some of these.
struct ZooOptions {
  std::optional<Path> root;
  std::string network;  ///< A name, or the path of a YAML file.
  std::optional<Path> output;
  std::string query;
  std::optional<Path> cache;
};

struct ZooListing {
  std::vector<std::string> networks;
};

struct ZooInfo {
  ZooDefaults zoo_defaults;
  Document info;  ///< The config's own description of the network: a map, which may be empty.
};

struct ZooConfig {
  Document config;
  std::vector<Path> files;
};

struct ZooAnswer {
  Document result;
};

ZooListing list_zoo(const ZooOptions& options, Reporter& reporter);
ZooInfo describe_network(const ZooOptions& options, Reporter& reporter);
ZooConfig resolve_network(const ZooOptions& options, Reporter& reporter);
ZooAnswer query_zoo(const ZooOptions& options, Reporter& reporter);

}  // namespace edgewise
