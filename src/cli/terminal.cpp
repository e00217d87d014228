#include "cli/terminal.h"

#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace edgewise::cli {
namespace {

/// Counts UTF-8 characters.
size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

TerminalReporter::TerminalReporter()
    : terminal_(isatty(STDERR_FILENO) != 0),
      colour_(terminal_ && std::getenv("NO_COLOR") == nullptr) {}

void TerminalReporter::clear_bar() {
  if (bar_shown_) std::cerr << "\r\x1b[K";
  bar_shown_ = false;
}

void TerminalReporter::progress(std::string_view activity, size_t done, size_t total) {
  if (total < 2) return;
  if (!terminal_) {
    constexpr size_t lines = 4;
    if (done * lines / total > (done - 1) * lines / total) {
      std::cerr << cat(activity, " ", done, "/", total, "\n");
    }
    return;
  }
  clear_bar();
  if (done == total) return;
  constexpr size_t width = 30;
  const size_t filled = done * width / total;
  std::cerr << cat(activity, " [", std::string(filled, '='), std::string(width - filled, ' '), "] ",
                   done, "/", total);
  bar_shown_ = true;
}

void TerminalReporter::step(std::string_view activity) {
  clear_bar();
  std::cerr << printable(activity) << '\n';
}

void TerminalReporter::show(const Diagnostic& diagnostic) {
  clear_bar();
  constexpr std::array colours{"\x1b[1;36m", "\x1b[1;33m", "\x1b[1;31m"};
  const std::string head = cat(diagnostic.severity, "[", diagnostic.code, "]");
  std::cerr << (colour_ ? cat(colours[static_cast<size_t>(diagnostic.severity)], head, "\x1b[0m")
                        : head)
            << ": " << printable(diagnostic.message) << '\n';
  if (const std::span nodes(diagnostic.nodes); !nodes.empty()) {
    const size_t shown = std::min<size_t>(nodes.size(), 3);
    std::cerr << (nodes.size() == 1 ? "  node: " : "  nodes: ")
              << printable(join(nodes.first(shown)))
              << (shown < nodes.size() ? cat(" and ", nodes.size() - shown, " more") : "") << '\n';
  }
  if (!diagnostic.help.empty()) std::cerr << "  help: " << printable(diagnostic.help) << '\n';
}

void print(std::ostream& out, const Table& table) {
  out << printable(table.title) << '\n';
  if (table.rows.size() < 2) return;
  std::vector<size_t> widths(table.rows.front().size());
  for (const auto& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      out << "  " << printable(row[i])
          << std::string(i + 1 < row.size() ? widths[i] - width_of(row[i]) : 0, ' ');
    }
    out << '\n';
  }
}

void print_files(std::ostream& out, const std::vector<Path>& files) {
  constexpr size_t most_listed = 8;
  for (size_t i = 0; i < std::min(files.size(), most_listed); ++i) {
    out << "Wrote " << printable(files[i].string()) << '\n';
  }
  if (files.size() > most_listed) {
    out << "  and " << counted(files.size() - most_listed, "more file") << '\n';
  }
}

}  // namespace edgewise::cli
