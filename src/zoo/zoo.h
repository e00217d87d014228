#pragma once

#include <map>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include "base/document.h"
#include "base/files.h"

namespace edgewise {

/// The configs of a Hailo Model Zoo: `networks/NAME.yaml`, and the files that they inherit from.
class Zoo {
 public:
  /// `folder` is the one that holds `networks/`, that one itself, or the checkout above.
  explicit Zoo(const Path& folder);

  const Path& root() const { return root_; }

  /// In order.
  const std::vector<std::string>& names() const { return names_; }

  /// The file of a network, or `name` itself if it is the path of a user's own config.
  Path file_of(const std::string& name) const;

  /// A remedy for a name that is not among `names`.
  std::string suggest(std::string_view name) const;

  /// The file's config with its bases merged in and its references replaced.
  Document resolve(const Path& file);

  /// Every file read so far, with the fingerprint that it had.
  const std::map<Path, std::string>& sources() const { return sources_; }

 private:
  Document read(const Path& file);
  const Document& inherit(const Path& file, std::vector<Path> heirs);

  Path root_;
  std::vector<std::string> names_;
  std::map<std::string, Path> files_;
  std::map<Path, Document> merged_;
  std::map<Path, std::string> sources_;
};

/// Like `read_file`, but an empty file is no fault.
std::string read_possibly_empty(const Path& file);

/// Differs if the bytes do, whatever the file's times say.
std::string fingerprint(std::string_view bytes);

/// `config` with each `${a.b}` replaced by the value at that path. A reference that is a whole
/// string keeps the value's type. Throws Invalid for one that leads nowhere or in a circle.
Document resolve_references(const Document& config);

/// The network that a model file's stem names: exactly, then ignoring case and punctuation, then
/// without its suffixes, last first. A suffix that names a task, such as `seg`, is never dropped.
std::optional<std::string> match_network(std::string_view stem,
                                         std::span<const std::string> networks);

}  // namespace edgewise
