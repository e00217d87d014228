#include "runtime/model_file.h"

#include <cstring>
#include <fstream>

#include "base/aligned_buffer.h"
#include "base/cbor.h"
#include "base/checksum.h"
#include "base/reflect.h"
#include "base/version.h"
#include "ir/serialize.h"

namespace edgewise {
namespace {

constexpr uint32_t format_version = 4;

// As in PNG, the bytes around the name expose a transfer in text mode.
constexpr std::string_view magic =
    "\x89"
    "EWM\r\n\x1a\n";

struct Header {
  std::array<char, magic.size()> signature;
  uint32_t checksum;  ///< Of everything after this field, in every version.
  uint32_t version;
  uint64_t description_size;
  uint64_t constants_size;

  uint64_t constants_offset() const {
    return round_up(static_cast<int64_t>(sizeof(Header) + description_size), buffer_alignment);
  }
};
static_assert(sizeof(Header) == 32);

uint32_t checksum_of(ByteSource file) {
  constexpr int64_t piece = 1 << 16;
  uint32_t checksum = 0;
  for (int64_t at = offsetof(Header, version); at < file.size; at += piece) {
    checksum = crc32(file.read(at, piece), checksum);
  }
  return checksum;
}

CompiledModel parse(ByteSource file, const Path& path) {
  const std::string_view start = file.read(0, sizeof(Header));
  require(looks_like_compiled_model(start), "it does not start as a compiled model does");
  require(start.size() == sizeof(Header), "it is cut off after ", counted(start.size(), "byte"));
  Header header{};
  std::memcpy(&header, start.data(), sizeof header);
  const bool intact = checksum_of(file) == header.checksum;
  if (intact) check_format_version(header.version, format_version, path);
  constexpr uint64_t implausible = uint64_t{1} << 48;
  require(header.description_size < implausible && header.constants_size < implausible,
          "its header is corrupt");
  const auto first = static_cast<int64_t>(header.constants_offset());
  const auto size = static_cast<int64_t>(first + header.constants_size);
  require(file.size >= size, "it is cut off after ", file.size, " of ", size, " bytes");
  require(file.size == size && intact, "its checksum does not match");

  const Document contents =
      from_cbor(file.read(sizeof header, static_cast<int64_t>(header.description_size)));
  const auto read = [&](int64_t offset, int64_t count) { return file.read(first + offset, count); };
  const ByteSource constants{size - first, read};
  CompiledModel model{read_model(contents.at("description"), contents.at("graph"), constants), {}};
  if (const Document* smaller = contents.find("smaller")) {
    model.smaller =
        read_smaller(*smaller, contents.at("description"), contents.at("graph"), constants);
  }
  return model;
}

CompiledModel read_from(ByteSource file, const Path& path) {
  try {
    return parse(file, path);
  } catch (const Invalid& cause) {
    throw Error("file-damaged"_code,
                cat("the compiled model `", path, "` is damaged: ", cause.what()),
                "copy it again, or remake it with `edgewise compile`");
  }
}

}  // namespace

bool looks_like_compiled_model(std::string_view bytes) {
  return !bytes.empty() && magic.starts_with(bytes.substr(0, magic.size()));
}

std::string write_compiled_model(const Model& model, std::span<const Model> smaller) {
  ConstantPool constants;
  Document contents;
  contents.add("producer", to_document(program_version()));
  contents.add("description", to_document(model.description));
  contents.add("graph", write_graph(model.graph, constants));
  if (!smaller.empty()) {
    put(contents, "smaller",
        write_smaller(smaller, model.description, contents.at("graph"), constants));
  }
  const std::string description = to_cbor(contents);

  Header header{{}, 0, format_version, description.size(), static_cast<uint64_t>(constants.size())};
  magic.copy(header.signature.data(), magic.size());
  std::string file(header.constants_offset(), '\0');
  std::memcpy(file.data(), &header, sizeof header);
  description.copy(&file[sizeof header], description.size());
  file.reserve(file.size() + constants.size());
  for (const std::string_view piece : constants.pieces()) file += piece;
  header.checksum = crc32(std::string_view(file).substr(offsetof(Header, version)));
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

CompiledModel read_compiled_model(std::string_view bytes, const Path& path) {
  const auto read = [&](int64_t offset, int64_t count) { return bytes.substr(offset, count); };
  return read_from({std::ssize(bytes), read}, path);
}

std::optional<CompiledModel> open_compiled_model(const Path& path) {
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string piece;
  const auto read = [&](int64_t offset, int64_t count) -> std::string_view {
    piece.resize(std::min(count, size - offset));
    file.seekg(offset).read(piece.data(), std::ssize(piece));
    piece.resize(file.gcount());
    return piece;
  };
  if (read(0, magic.size()) != magic) return std::nullopt;
  return read_from({size, read}, path);
}

void check_format_version(int64_t version, int64_t supported, const Path& path) {
  require(version >= 1, "its format version is ", version);
  if (version <= supported) return;
  throw Error("file-too-new"_code,
              cat("`", path, "` has format version ", version, ", and this Edgewise reads up to ",
                  supported),
              "update Edgewise");
}

}  // namespace edgewise
