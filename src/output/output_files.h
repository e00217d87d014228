#pragma once

#include <map>
#include <set>

#include "base/diagnostic.h"
#include "output/staging.h"
#include "output/stamp.h"

namespace edgewise {

/// A command's files, which appear together or not at all. Until `commit`, earlier ones are
/// untouched. What is in the way and is not an unchanged output of ours is kept under another name.
class OutputFiles {
 public:
  /// No output may replace one of `inputs`.
  explicit OutputFiles(const std::vector<Path>& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Throws if `path` cannot be written, so that long work need not be done first.
  void check(const Path& path) const;
  /// The same for a folder, in which `commit` leaves no earlier file of that product.
  void claim(const Path& folder, Product product);

  void add(const Path& path, std::string_view bytes);
  /// For contents too large to hold twice.
  void stream(const Path& path, FunctionRef<void(Sink)> write);

  /// For a file that another program writes: where it is to do so, and then that it has.
  Path reserve(const Path& path);
  void adopt(const Path& temporary, const Path& path);

  /// Has `commit` clear away an earlier output that is known by more than its stamp.
  void outdate(const Path& path, bool is_edited);

  /// Earlier files all go before the first new one comes, so not even a kill can mix them.
  std::vector<Path> commit(Reporter& reporter);

 private:
  struct Claim {
    Path folder;
    Product product = Product::file;
  };
  struct Pending {
    std::string temporary;
    std::string destination;
    bool is_stamped = false;
  };
  class Moves;

  /// The innermost that holds it, or else its own folder.
  Claim claim_for(const Path& path) const;
  bool is_input(const Path& path) const;
  void make_folders(const Path& folder);
  Path temporary_for(const Path& path);
  void find_earlier(const Claim& claim, const Path& below);
  void judge_destination(const Pending& file);
  void clear_earlier(Moves& moves, Reporter& reporter);
  void warn_of_strangers(Reporter& reporter);
  void tidy();

  std::set<std::string> inputs_;  ///< With links resolved.
  std::vector<Claim> claims_;
  std::map<Path, Staging> stagings_;
  std::vector<Pending> pending_;
  std::vector<std::pair<Path, bool>> earlier_;  ///< With whether each is the user's.
  std::set<std::string> judged_;
  std::vector<Path> strangers_;    ///< They have no stamp, but could be taken for outputs.
  std::vector<Path> new_folders_;  ///< Each after its parent.
};

}  // namespace edgewise
