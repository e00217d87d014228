#include "zoo/catalogue.h"

#include <algorithm>
#include <utility>

#include "base/reflect.h"
#include "base/version.h"
#include "formats/json.h"
#include "output/output_files.h"
#include "zoo/zoo.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_name = "edgewise-zoo-cache";

struct Source {
  std::string file;
  std::string fingerprint;

  static void fields(auto& self, auto&& field) {
    field("file", self.file);
    field("fingerprint", self.fingerprint);
  }
};

struct Cache {
  std::string format{format_name};
  std::string checksum;  ///< Of the JSON that has this field empty.
  std::string version;
  std::string root;
  std::vector<std::string> files;  ///< Of the networks, in their order.
  std::vector<Source> sources;
  Document networks;

  static void fields(auto& self, auto&& field) {
    field("format", self.format);
    field("checksum", self.checksum);
    field("version", self.version);
    field("root", self.root);
    field("files", self.files);
    field("sources", self.sources);
    field("networks", self.networks);
  }
};

/// Looks only at the start, so that a damaged cache is still known for ours. So is one cut short
/// even of that, down to the empty file that `mktemp` makes.
bool is_ours(std::string_view text) {
  const std::string opening = cat(R"({"format":")", format_name, "\"");
  std::string start(text.substr(0, 2 * opening.size()));
  std::erase_if(start, [](char c) { return trim({&c, 1}).empty(); });
  return start.starts_with(opening) || opening.starts_with(text);
}

std::optional<Cache> decode(std::string_view text) {
  try {
    auto cache = from_document<Cache>(from_json(text));
    const std::string stated = std::exchange(cache.checksum, "");
    if (stated != fingerprint(to_json(to_document(cache)))) return std::nullopt;
    return cache;
  } catch (const Invalid&) {
    return std::nullopt;
  }
}

std::string encode(Cache cache) {
  cache.checksum = fingerprint(to_json(to_document(cache)));
  return to_json(to_document(cache)) + "\n";
}

std::vector<std::string> network_files(const Zoo& zoo) {
  return mapped(zoo.names(), [&](const std::string& name) { return zoo.file_of(name).string(); });
}

bool is_current(const Cache& cache, const Zoo& zoo) {
  const auto unchanged = [](const Source& source) {
    return is_file(source.file) &&
           fingerprint(read_possibly_empty(source.file)) == source.fingerprint;
  };
  return cache.version == program_version() && cache.root == zoo.root().string() &&
         cache.files == network_files(zoo) && std::ranges::all_of(cache.sources, unchanged);
}

Cache gather(Zoo& zoo) {
  Cache cache;
  cache.version = program_version();
  cache.root = zoo.root().string();
  cache.files = network_files(zoo);
  Document::List networks;
  networks.reserve(cache.files.size());
  for (const std::string& file : cache.files) networks.push_back(zoo.resolve(file));
  // Through JSON, which has no infinity, so that no answer depends on whether a cache gave it.
  cache.networks = from_json(to_json(Document(std::move(networks))));
  for (const auto& [file, print] : zoo.sources()) cache.sources.push_back({file.string(), print});
  return cache;
}

Document catalogue_of(Cache cache) {
  Document catalogue;
  catalogue.add("networks", std::move(cache.networks));
  return catalogue;
}

}  // namespace

Document load_catalogue(const std::optional<Path>& root, const std::optional<Path>& cache,
                        Reporter& reporter) {
  std::error_code ignored;
  OutputFiles output({});
  if (cache && root) output.check(*cache);
  const bool stored = cache && (!root || is_there(*cache));
  const std::string text = stored ? read_possibly_empty(*cache) : "";
  std::optional<Cache> old = decode(text);
  if (!root && !old) {
    throw Error("zoo-invalid"_code,
                cat("`", *cache, is_ours(text) ? "` is a damaged cache" : "` is not a zoo cache"),
                is_ours(text) ? "add --zoo CFG_ROOT to rebuild it"
                              : "give --zoo CFG_ROOT, and another path for --cache");
  }
  if (!root && !is_folder(Path(old->root) / "networks")) {
    reporter.note("file-missing"_code,
                  cat("the zoo `", old->root, "` is not there, so the cache answers unchecked"));
    return catalogue_of(std::move(*old));
  }

  Zoo zoo(root ? *root : Path(old->root));
  if (old && is_current(*old, zoo)) return catalogue_of(std::move(*old));
  Cache fresh = gather(zoo);
  if (cache && (!is_ours(text) || zoo.sources().contains(fs::weakly_canonical(*cache, ignored)))) {
    reporter.warn("cannot-write"_code,
                  cat("`", *cache, "` is not a zoo cache, so it is left alone"),
                  "give --cache another path, or delete that file");
  } else if (cache) {
    output.outdate(*cache, false);
    output.add(*cache, encode(fresh));
    output.commit(reporter);
  }
  return catalogue_of(std::move(fresh));
}

}  // namespace edgewise
