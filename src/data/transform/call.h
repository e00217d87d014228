#pragma once

#include "base/document.h"
#include "kernels/pixel/image.h"
#include "tensor/shape.h"

namespace edgewise::transform {

/// A transformer with its arguments, as typed. All here throws Invalid.
class Call {
 public:
  /// Calls as Python spells them: `Resize((224, 224), mode="opencv"), HWC2CHW()`.
  static std::vector<Call> parse(std::string_view text);
  /// A list whose items are such text, or `Name: arguments`.
  static std::vector<Call> from_list(const Document& list);

  const std::string& name() const { return name_; }

  // Each takes the argument of that name, or else the next one that has no name. So ask in the
  // order of the parameters.
  double number(std::string_view key, std::optional<double> usual = {});
  int64_t integer(std::string_view key, std::optional<int64_t> usual = {}, int64_t low = 1,
                  int64_t high = UINT16_MAX);
  /// One number, or a list.
  std::vector<double> numbers(std::string_view key);
  /// One side, or a height and a width.
  std::vector<int64_t> sides(std::string_view key);
  ImageSize size(std::string_view key);
  bool flag(std::string_view key, bool usual);
  /// The index of one of `words`, in any letter case and after any prefix such as `Image.`. A word
  /// may have several spellings, with `|` between them.
  size_t choice(std::string_view key, std::initializer_list<std::string_view> words,
                size_t usual = 0);

  /// Refuses arguments that were not asked for.
  void finish() const;

 private:
  void add(const Document& argument);
  const Document* take(std::string_view key);
  const Document& need(std::string_view key);

  std::string name_;
  Document::List unnamed_;
  Document::Map named_;
  size_t unnamed_taken_ = 0;
  std::vector<std::string> asked_;
};

}  // namespace edgewise::transform
