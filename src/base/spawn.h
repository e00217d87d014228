#pragma once

#include <sys/types.h>
#include <optional>
#include <utility>

#include "base/files.h"

namespace edgewise {

/// An open file, which is closed with this.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Both throw Invalid. Unlike a pipe, a socket can be written to without the risk of a signal.
/// The end to read, and the end to write.
std::pair<Descriptor, Descriptor> make_pipe();
std::pair<Descriptor, Descriptor> make_sockets();

/// A program in a process group of its own, which Ctrl-C does not reach. It and all that it starts
/// end when this does.
class Spawned {
 public:
  /// Runs `words` without a shell. `files` become its descriptors from 0 on, with /dev/null for -1.
  /// `variables`, each NAME=VALUE, are added to our environment. Throws Invalid.
  Spawned(std::vector<std::string> words, const std::vector<int>& files,
          std::vector<std::string> variables = {});
  Spawned(const Spawned&) = delete;
  Spawned& operator=(const Spawned&) = delete;
  ~Spawned();

  /// Null while it runs, empty if it has succeeded, and otherwise "ended with status 1" or the
  /// like.
  std::optional<std::string> ending() const;

 private:
  pid_t pid_ = 0;
};

/// The executable of that name on the PATH.
std::optional<Path> find_program(std::string_view name);

}  // namespace edgewise
