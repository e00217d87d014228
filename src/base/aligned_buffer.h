#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace edgewise {

/// A cache line, and the widest vector of any kernel.
inline constexpr size_t buffer_alignment = 64;

/// Zeroed memory on a cache line boundary.
class AlignedBuffer {
 public:
  explicit AlignedBuffer(size_t size = 0)
      : bytes_(static_cast<std::byte*>(operator new(size, alignment))) {
    std::memset(bytes_.get(), 0, size);
  }

  std::byte* data() const { return bytes_.get(); }

 private:
  static constexpr std::align_val_t alignment{buffer_alignment};
  struct Free {
    void operator()(std::byte* bytes) const { operator delete(bytes, alignment); }
  };
  std::unique_ptr<std::byte, Free> bytes_;
};

}  // namespace edgewise
