#pragma once

#include <span>

#include "base/diagnostic.h"
#include "base/files.h"

// Reports are sent around, so they name no sample and no place on the user's machine.

namespace edgewise {

/// An absolute path's last name, and any other as it is.
Path public_path(const Path& path);

/// Whether it is named as an image, an array or a raw file.
bool names_a_sample(const Path& path);

class Redactor {
 public:
  enum class SampleNames { hidden, shown };

  /// `words` are a command's. The paths among them are known whole, even with blanks or if absent.
  Redactor(std::span<const std::string> words, SampleNames samples);

  /// With `public_path` for each path, and a word in capitals for each sample.
  std::string operator()(std::string_view text) const;
  void apply(Diagnostic& diagnostic) const;

 private:
  std::string redacted_line(std::string_view line) const;
  std::string_view word_at(std::string_view before, std::string_view rest) const;
  std::string replacement(std::string_view word, std::string_view before) const;

  std::vector<std::string> known_;  ///< Paths that the command gives, the longest first.
  SampleNames samples_;
};

}  // namespace edgewise
