#pragma once

#include "base/diagnostic.h"
#include "base/files.h"

namespace edgewise {

/// A function of a vendor's library, as we declare it.
template <class Signature>
struct Symbol {
  const char* name;
};

/// A vendor's library. It stays loaded, since it may have threads of its own.
class Library {
 public:
  /// The first of these that the system's loader can open. `remedy` says how to install it.
  Library(std::initializer_list<const char*> names, std::string remedy);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Throws an Error if none could be opened.
  void require_open() const;

  template <class Signature>
  bool has(Symbol<Signature> symbol) const {
    return find(symbol.name) != nullptr;
  }
  /// Throws an Error if it lacks that.
  template <class Signature>
  Signature* operator[](Symbol<Signature> symbol) const {
    return reinterpret_cast<Signature*>(required(symbol.name));
  }
  /// Where it lies.
  Path path() const;

 private:
  void* find(const char* name) const;
  void* required(const char* name) const;

  void* handle_ = nullptr;
  std::string failure_;
  std::string remedy_;
};

}  // namespace edgewise
