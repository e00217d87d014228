#pragma once

#include <array>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace edgewise {

/// A diagnostic's code. Scripts match on it, so a spelling never changes.
/// commands/explanations.md is the one list of them, and a test holds the source against that.
constexpr std::string_view operator""_code(const char* text, size_t size) { return {text, size}; }

enum class Severity { note, warning, error };
constexpr auto names(Severity) { return std::array{"note", "warning", "error"}; }

/// One finding. `message` gives the place and the cause, `help` the remedy.
struct Diagnostic {
  Severity severity = Severity::error;
  std::string code;
  std::string message;
  std::vector<std::string> nodes;  ///< Names from the user's file.
  std::string help;

  static void fields(auto& self, auto&& field) {
    field("severity", self.severity);
    field("code", self.code);
    field("message", self.message);
    field("nodes", self.nodes);
    field("help", self.help);
  }
};

/// Stops the work with one diagnostic for each cause found.
class Error : public std::exception {
 public:
  Error(std::string_view code, std::string message, std::string help,
        std::vector<std::string> nodes = {});
  explicit Error(std::vector<Diagnostic> diagnostics) : diagnostics_(std::move(diagnostics)) {}

  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  /// The same, from one who knows the place.
  Error at_node(const std::string& node) const;
  Error in_file(const std::string& path) const;
  const char* what() const noexcept override { return diagnostics_.front().message.c_str(); }

 private:
  std::vector<Diagnostic> diagnostics_;
};

/// Data that breaks a rule. It holds only the cause; whoever knows the place makes it an Error.
class Invalid : public std::exception {
 public:
  explicit Invalid(std::string cause) : cause_(std::move(cause)) {}
  const char* what() const noexcept override { return cause_.c_str(); }

 private:
  std::string cause_;
};

[[noreturn, gnu::cold]] void throw_invalid(std::initializer_list<TextPart> cause);

template <class... Parts>
[[noreturn]] void reject(const Parts&... cause) {
  throw_invalid({TextPart(cause)...});
}

template <class... Parts>
void require(bool condition, const Parts&... cause) {
  if (!condition) reject(cause...);
}

/// The std::exception in flight, as diagnostics.
std::vector<Diagnostic> current_failure();

/// Receives the notes, warnings and progress of work that goes on. A front end overrides `show`.
class Reporter {
 public:
  virtual ~Reporter() = default;

  void note(std::string_view code, std::string message, std::string help = {},
            std::vector<std::string> nodes = {});
  void warn(std::string_view code, std::string message, std::string help = {},
            std::vector<std::string> nodes = {});
  void add(Diagnostic diagnostic);
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

  virtual void progress(std::string_view /*activity*/, size_t /*done*/, size_t /*total*/) {}
  /// Says that work of unknown length begins.
  virtual void step(std::string_view /*activity*/) {}

 protected:
  virtual void show(const Diagnostic& /*diagnostic*/) {}

 private:
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace edgewise
