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

struct Input {
  const FileBytes& file;
  int64_t position = 0;
  std::string piece = {};
  std::exception_ptr failure = {};
};

constexpr int64_t piece_size = 1 << 16;

la_ssize_t next_piece(archive* /*zip*/, void* source, const void** data) noexcept {
  Input& input = *static_cast<Input*>(source);
  try {
    input.piece = input.file.part(input.position, piece_size).read();
  } catch (...) {
    input.failure = std::current_exception();
    return ARCHIVE_FATAL;
  }
  *data = input.piece.data();
  input.position += std::ssize(input.piece);
  return std::ssize(input.piece);
}

la_int64_t seek(archive* /*zip*/, void* source, la_int64_t offset, int whence) noexcept {
  Input& input = *static_cast<Input*>(source);
  const int64_t size = input.file.size();
  const int64_t origin = whence == SEEK_CUR ? input.position : whence == SEEK_END ? size : 0;
  return input.position = origin + std::clamp<int64_t>(offset, -origin, size - origin);
}

/// Reads to the member's end, where the library checks the CRC. A stored one stays where it is.
FileBytes read_member(const Handle& zip, const FileBytes& file, int64_t size,
                      const std::string& name) {
  const FileBytes in_place = file.part(archive_filter_bytes(zip.get(), 0), size);
  constexpr int64_t small = 1 << 22;
  std::string piece(std::min(size, small) + 1, '\0');
  std::optional<Spool> spool;
  int64_t total = 0;
  while (true) {
    const int64_t count = archive_read_data(zip.get(), piece.data(), piece.size());
    const bool is_last = count < std::ssize(piece);
    require(count >= 0 && (is_last ? total + count == size : total + count <= size),
            "the checksum or the size of `", name, "` does not match");
    const std::string_view bytes(piece.data(), count);
    if (total == 0 && (in_place.size() != size || in_place.part(0, count).read() != bytes)) {
      if (is_last) return FileBytes::in_memory(std::string(bytes));
      spool.emplace();
    }
    if (spool) spool->append(bytes);
    if (is_last) return spool ? spool->bytes() : in_place;
    total += count;
  }
}

using Reader = int (*)(archive*);

std::map<std::string, FileBytes> read_members(Input& input, int64_t most_growth, Reader reader) {
  const Handle zip(archive_read_new(), archive_read_free);
  check(zip, reader(zip.get()));
  check(zip, archive_read_set_seek_callback(zip.get(), seek));
  require(archive_read_open(zip.get(), &input, nullptr, next_piece, nullptr) == ARCHIVE_OK,
          "it is cut off: the directory at its end is missing");
  const int64_t file_size = input.file.size();
  std::map<std::string, FileBytes> members;
  int64_t total = 0;
  archive_entry* entry = nullptr;
  while (true) {
    const int status = archive_read_next_header(zip.get(), &entry);
    if (status == ARCHIVE_EOF) return members;
    check(zip, status);
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* name = archive_entry_pathname(entry);
    const int64_t size = archive_entry_size(entry);
    require(name != nullptr && size >= 0 && size <= most_growth * file_size - total,
            "its members are larger than the file itself, as if it had been zipped again");
    total += size;
    require_within(Ceiling::expansion, total - file_size, "a ZIP file of ", file_size,
                   " bytes unpacks to ", total, " or more");
    members.insert_or_assign(name, read_member(zip, input.file, size, name));
  }
}

std::map<std::string, FileBytes> open_members(const FileBytes& file, int64_t most_growth,
                                              Reader reader) {
  Input input{file};
  try {
    return read_members(input, most_growth, reader);
  } catch (const Invalid&) {
    if (input.failure) std::rethrow_exception(input.failure);
    throw;
  }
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

std::map<std::string, FileBytes> open_zip(const FileBytes& file, int64_t most_growth) {
  // Only the seekable reader insists on the directory at the end, which a cut-off file lacks.
  return open_members(file, most_growth, archive_read_support_format_zip_seekable);
}

std::map<std::string, FileBytes> open_tar(const FileBytes& file) {
  return open_members(file, 1, archive_read_support_format_tar);
}

}  // namespace edgewise
