#pragma once

#include "base/spawn.h"

namespace edgewise {

/// A program that works beside us. It and all that it starts end when this does.
class Child {
 public:
  /// It can exchange lines with us through this file descriptor.
  static constexpr int channel = 3;

  /// Runs `words` without a shell, in `folder`, and appends all that it prints to `log`.
  /// `variables`, each NAME=VALUE, are added to our environment. Throws Invalid if it cannot be
  /// started.
  Child(std::vector<std::string> words, const Path& folder, const Path& log,
        std::vector<std::string> variables = {});

  void write_line(std::string line) const;
  // These two wait, and throw Interrupted if the command is cancelled.
  /// Null once it has ended.
  std::optional<std::string> read_line();
  /// Empty if it has succeeded; otherwise "ended with status 1" or the like.
  std::string wait();

 private:
  std::optional<Spawned> process_;
  Descriptor socket_;
  std::string unread_;
  std::optional<std::string> ending_;
};

/// The last lines of a log that say something, without a terminal's colours.
std::vector<std::string> last_lines(const Path& log, size_t count);

}  // namespace edgewise
