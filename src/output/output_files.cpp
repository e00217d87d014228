#include "output/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <ranges>
#include <utility>

#include "base/spawn.h"
#include "base/supervisor.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// Beyond these, one wait for the whole file system is far shorter than one for each file.
constexpr size_t most_synced_singly = 64;

[[noreturn]] void fail_to_write(const Path& path, std::string_view cause) {
  throw Error("cannot-write"_code, cat("cannot write `", path, "`: ", lowercase(cause)),
              "choose another output path, or check its permissions and free space");
}

[[noreturn]] void fail_by_errno(const Path& path) {
  fail_to_write(path, std::generic_category().message(errno));
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool is_taken(const Path& path) {
  std::error_code ignored;
  return exists(symlink_status(path, ignored));
}

Path nearest_existing(Path folder) {
  while (!is_taken(folder) && folder != folder_of(folder)) folder = folder_of(folder);
  return folder;
}

void check_folder(const Path& folder, const Path& named) {
  const Path nearest = nearest_existing(folder);
  if (!is_folder(nearest)) {
    throw Error("cannot-write"_code,
                cat("cannot write `", named, "`: `", nearest, "` is a file, not a folder"),
                "choose another output path");
  }
  if (faccessat(AT_FDCWD, nearest.c_str(), W_OK | X_OK, AT_EACCESS) != 0) fail_by_errno(named);
}

dev_t device_of(const Path& folder) {
  struct stat facts {};
  stat(nearest_existing(folder).c_str(), &facts);
  return facts.st_dev;
}

bool looks_like(Product product, const Path& path) {
  const std::string name = path.filename();
  if (product == Product::inputs) return name.ends_with(".npy") || name.ends_with(".bin");
  return product == Product::results && (name.ends_with(".annotated.png") ||
                                         (name.starts_with("output_") && name.ends_with(".npy")));
}

/// The suffix goes on the outermost name, since vendors' tools read all of a calibration folder.
Path place_to_keep(const Path& folder, const Path& name) {
  const Path outermost = *name.begin();
  for (int number = 1;; ++number) {
    Path place = folder / cat(outermost, ".edited", number > 1 ? cat(number) : "");
    if (name != outermost) place /= name.lexically_relative(outermost);
    if (!is_taken(place)) return place.lexically_normal();
  }
}

}  // namespace

/// Renames that are undone unless they are all made.
class OutputFiles::Moves {
 public:
  Moves() = default;
  Moves(const Moves&) = delete;
  Moves& operator=(const Moves&) = delete;
  ~Moves() {
    for (const auto& [from, to] : std::views::reverse(made_)) std::rename(to.c_str(), from.c_str());
  }

  void make(const std::string& from, const std::string& to, const Path& named) {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_by_errno(named);
    made_.emplace_back(from, to);
  }
  void keep() { made_.clear(); }

 private:
  std::vector<std::pair<std::string, std::string>> made_;
};

OutputFiles::OutputFiles(const std::vector<Path>& inputs) {
  std::error_code ignored;
  for (const Path& input : inputs) inputs_.insert(canonical(input, ignored));
  inputs_.erase("");
}

OutputFiles::~OutputFiles() {
  stagings_.clear();
  for (const Path& folder : std::views::reverse(new_folders_)) rmdir(folder.c_str());
}

bool OutputFiles::is_input(const Path& path) const {
  std::error_code ignored;
  return inputs_.contains(canonical(path, ignored));
}

void OutputFiles::check(const Path& path) const {
  std::error_code error;
  if (!path.has_filename() || is_directory(path, error)) fail_to_write(path, "it is a folder");
  if (exists(path, error)) {
    if (!is_regular_file(path, error)) fail_to_write(path, "it is not a regular file");
    if (is_input(path)) fail_to_write(path, "it is an input of this command");
  }
  check_folder(folder_of(path), path);
}

void OutputFiles::claim(const Path& folder, Product product) {
  const Path plain = folder_of(folder / "any");
  check_folder(plain, folder);
  claims_.push_back({plain, product});
}

OutputFiles::Claim OutputFiles::claim_for(const Path& path) const {
  const Claim* best = nullptr;
  for (const Claim& claim : claims_) {
    if (stays_inside(path.lexically_relative(claim.folder)) &&
        (best == nullptr || claim.folder.native().size() > best->folder.native().size())) {
      best = &claim;
    }
  }
  return best != nullptr ? *best : Claim{folder_of(path)};
}

void OutputFiles::make_folders(const Path& folder) {
  if (is_taken(folder)) return;
  make_folders(folder_of(folder));
  std::error_code error;
  if (create_directory(folder, error)) new_folders_.push_back(folder);
  if (error) fail_to_write(folder, error.message());
}

Path OutputFiles::temporary_for(const Path& path) try {
  Path parent = claim_for(path).folder;
  if (device_of(parent) != device_of(folder_of(path))) parent = nearest_existing(folder_of(path));
  make_folders(parent);
  return stagings_.try_emplace(parent, parent).first->second.next_file();
} catch (const fs::filesystem_error& error) {
  fail_to_write(path, error.code().message());
}

void OutputFiles::add(const Path& path, std::string_view bytes) {
  stream(path, [&](Sink sink) { sink(bytes); });
}

void OutputFiles::stream(const Path& path, FunctionRef<void(Sink)> write) {
  const Path temporary = reserve(path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(temporary.c_str(), "wbe"),
                                                             std::fclose);
  if (!file) fail_by_errno(path);
  write([&](std::string_view bytes) {
    stop_if_cancelled();
    if (std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) fail_by_errno(path);
  });
  if (std::fflush(file.get()) != 0) fail_by_errno(path);
  adopt(temporary, path);
}

Path OutputFiles::reserve(const Path& path) {
  check(path);
  return temporary_for(path);
}

void OutputFiles::adopt(const Path& temporary, const Path& path) {
  const Descriptor file(open(temporary.c_str(), O_RDONLY | O_CLOEXEC));
  const Claim claim = claim_for(path);
  const Path name =
      claim.product == Product::file ? path.filename() : path.lexically_relative(claim.folder);
  const bool is_stamped = put_stamp(temporary, claim.product, name);
  std::error_code ignored;
  if (const fs::file_status old = status(path, ignored); exists(old)) {
    permissions(temporary, old.permissions(), ignored);
  }
  if (pending_.size() < most_synced_singly && fsync(file.number()) != 0) fail_by_errno(path);
  pending_.push_back({temporary, path, is_stamped});
}

void OutputFiles::outdate(const Path& path, bool is_edited) {
  if (is_taken(path) && !is_input(path) && judged_.insert(path.lexically_normal()).second) {
    earlier_.emplace_back(path, is_edited);
  }
}

/// It goes only into folders that we have written to, since `-o .` may hold anything.
void OutputFiles::find_earlier(const Claim& claim, const Path& below) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(claim.folder / below, ignored)) {
    const std::optional<Stamp> stamp = stamp_on(entry);
    if (!stamp && looks_like(claim.product, entry.path())) strangers_.push_back(entry.path());
    if (!stamp || stamp->name != below / entry.path().filename()) continue;
    if (entry.is_directory(ignored)) {
      find_earlier(claim, stamp->name);
    } else if (stamp->product == claim.product) {
      outdate(entry, stamp->is_edited);
    }
  }
}

void OutputFiles::judge_destination(const Pending& file) {
  const Path path = file.destination;
  std::error_code ignored;
  if (!is_taken(path)) return;
  if (const std::optional<Stamp> stamp = stamp_on(path)) return outdate(path, stamp->is_edited);
  const bool holds_nothing = is_symlink(path, ignored) || fs::is_empty(path, ignored);
  const bool cannot_be_known = !file.is_stamped && !is_signed(file.temporary);
  outdate(path, !holds_nothing && !cannot_be_known && !is_signed(path));
}

void OutputFiles::clear_earlier(Moves& moves, Reporter& reporter) {
  std::vector<std::pair<Path, Path>> kept;
  for (const auto& [path, is_users] : earlier_) {
    if (is_users) {
      const Claim claim = claim_for(path);
      const bool is_alone = claim.product == Product::file;
      const Path place = place_to_keep(
          claim.folder, is_alone ? path.filename() : path.lexically_relative(claim.folder));
      make_folders(folder_of(place));
      moves.make(path, place, place);
      kept.emplace_back(path, place);
    } else if (pending_.size() != 1 || pending_[0].destination != path) {  // One rename is atomic.
      moves.make(path, temporary_for(path), path);
    }
  }
  if (kept.empty()) return;
  reporter.warn(
      "file-kept"_code,
      cat("`", kept[0].first, "` was edited or is not Edgewise's, and is kept as `", kept[0].second,
          "`", kept.size() > 1 ? cat(", like ", counted(kept.size() - 1, "other file")) : ""),
      "carry your changes over, or delete it");
}

void OutputFiles::warn_of_strangers(Reporter& reporter) {
  std::erase_if(strangers_, [&](const Path& path) {
    return judged_.contains(path.lexically_normal()) || is_input(path);
  });
  if (strangers_.empty()) return;
  reporter.warn("file-kept"_code,
                cat("beside the new files, ", counted(strangers_.size(), "similar one"),
                    " will stay, such as `", std::ranges::min(strangers_), "`"),
                "they are not known to be Edgewise's; delete them if they are from an earlier run");
}

void OutputFiles::tidy() {
  stagings_.clear();
  new_folders_.clear();
  std::set<Path> folders;
  for (const Pending& file : pending_) {
    const Claim claim = claim_for(file.destination);
    if (claim.product == Product::file) continue;
    for (Path below = folder_of(file.destination).lexically_relative(claim.folder);
         !below.empty() && folders.insert(claim.folder / below).second;
         below = below.parent_path()) {
      Staging::sweep(claim.folder / below);
      if (below != ".") put_stamp(claim.folder / below, claim.product, below);
    }
  }
  for (const auto& [path, is_users] : earlier_) {
    const auto is_inside = [&](const Path& folder) {
      return std::ranges::any_of(claims_, [&](const Claim& claim) {
        const Path below = folder.lexically_relative(claim.folder);
        return below != "." && stays_inside(below);
      });
    };
    Path folder = folder_of(path);
    while (is_inside(folder) && rmdir(folder.c_str()) == 0) folder = folder_of(folder);
  }
}

std::vector<Path> OutputFiles::commit(Reporter& reporter) {
  for (const auto& [folder, staging] : stagings_) {
    if (pending_.size() > most_synced_singly && !staging.sync()) fail_by_errno(folder);
  }
  std::optional<FolderLock> lock;
  if (!claims_.empty()) lock.emplace(claims_[0].folder, FolderLock::Wait::yes);
  for (const Claim& claim : claims_) find_earlier(claim, {});
  for (const Pending& file : pending_) {
    judge_destination(file);
    make_folders(folder_of(file.destination));
  }
  Moves moves;
  clear_earlier(moves, reporter);
  std::vector<Path> written;
  written.reserve(pending_.size());
  for (const Pending& file : pending_) {
    moves.make(file.temporary, file.destination, written.emplace_back(file.destination));
  }
  moves.keep();
  warn_of_strangers(reporter);
  tidy();
  return written;
}

}  // namespace edgewise
