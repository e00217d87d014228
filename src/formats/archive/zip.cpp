#include "formats/archive/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "base/ceilings.h"

namespace edgewise {
namespace {

using Handle = std::unique_ptr<archive, int (*)(archive*)>;

void check(const Handle& zip, la_ssize_t status) {
  if (status >= ARCHIVE_OK) return;
  const char* cause = archive_error_string(zip.get());
  reject(trim(cause != nullptr ? cause : "it is not a whole ZIP file"));
}

/// No exception may pass through the C library, so one is kept for later.
struct Output {
  Sink sink;
  std::exception_ptr failure;
};

la_ssize_t append(archive* /*zip*/, void* target, const void* data, size_t size) noexcept {
  Output& output = *static_cast<Output*>(target);
  try {
    if (!output.failure) output.sink({static_cast<const char*>(data), size});
  } catch (...) {
    output.failure = std::current_exception();
  }
  return static_cast<la_ssize_t>(size);
}

}  // namespace

void write_zip(const std::vector<ZipMember>& members, Sink sink) {
  Output output{sink, nullptr};
  const Handle zip(archive_write_new(), archive_write_free);
  check(zip, archive_write_set_format_zip(zip.get()));
  check(zip, archive_write_zip_set_compression_store(zip.get()));
  check(zip, archive_write_set_bytes_per_block(zip.get(), 0));
  check(zip, archive_write_open(zip.get(), &output, nullptr, append, nullptr));
  for (const ZipMember& member : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), member.name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    int64_t size = 0;
    for (const std::string_view piece : member.pieces) size += std::ssize(piece);
    archive_entry_set_size(entry.get(), size);
    check(zip, archive_write_header(zip.get(), entry.get()));
    for (const std::string_view piece : member.pieces) {
      check(zip, archive_write_data(zip.get(), piece.data(), piece.size()));
    }
  }
  check(zip, archive_write_close(zip.get()));
  if (output.failure) std::rethrow_exception(output.failure);
}

std::map<std::string, std::string> read_zip(std::string_view bytes, int64_t most_growth) {
  // Only the seekable reader insists on the directory at the end, which a cut-off file lacks.
  const Handle zip(archive_read_new(), archive_read_free);
  check(zip, archive_read_support_format_zip_seekable(zip.get()));
  require(archive_read_open_memory(zip.get(), bytes.data(), bytes.size()) == ARCHIVE_OK,
          "it is cut off: the directory at its end is missing");
  std::map<std::string, std::string> members;
  int64_t total = 0;
  archive_entry* entry = nullptr;
  while (true) {
    const int status = archive_read_next_header(zip.get(), &entry);
    if (status == ARCHIVE_EOF) return members;
    check(zip, status);
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* name = archive_entry_pathname(entry);
    const int64_t size = archive_entry_size(entry);
    require(name != nullptr && size >= 0 && size <= most_growth * std::ssize(bytes) - total,
            "its members are larger than the file itself, as if it had been zipped again");
    total += size;
    require_within(Ceiling::expansion, total - std::ssize(bytes), "a ZIP file of ", bytes.size(),
                   " bytes unpacks to ", total, " or more");
    // Asking for a byte more makes the library reach the member's end, where it checks the CRC.
    std::string content(size + 1, '\0');
    require(archive_read_data(zip.get(), content.data(), content.size()) == size,
            "the checksum of `", name, "` does not match");
    content.pop_back();
    members[name] = std::move(content);
  }
}

}  // namespace edgewise
