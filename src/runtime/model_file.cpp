#include "runtime/model_file.h"

#include <cstring>

#include "base/aligned_buffer.h"
#include "base/cbor.h"
#include "base/checksum.h"
#include "base/reflect.h"
#include "base/version.h"
#include "ir/serialize.h"

namespace edgewise {
namespace {

constexpr uint32_t format_version = 3;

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

uint32_t checksum_of(std::string_view file) {
  return crc32(file.substr(offsetof(Header, version)));
}

Model parse(std::string_view bytes, const Path& path) {
  require(looks_like_compiled_model(bytes), "it does not start as a compiled model does");
  require(bytes.size() >= sizeof(Header), "it is cut off after ", counted(bytes.size(), "byte"));
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  const bool intact = checksum_of(bytes) == header.checksum;
  if (intact) check_format_version(header.version, format_version, path);
  constexpr uint64_t implausible = uint64_t{1} << 48;
  require(header.description_size < implausible && header.constants_size < implausible,
          "its header is corrupt");
  const uint64_t size = header.constants_offset() + header.constants_size;
  require(bytes.size() >= size, "it is cut off after ", bytes.size(), " of ", size, " bytes");
  require(bytes.size() == size && intact, "its checksum does not match");

  const Document contents = from_cbor(bytes.substr(sizeof header, header.description_size));
  return read_model(contents.at("description"), contents.at("graph"),
                    bytes.substr(header.constants_offset()));
}

}  // namespace

bool looks_like_compiled_model(std::string_view bytes) {
  return !bytes.empty() && magic.starts_with(bytes.substr(0, magic.size()));
}

std::string write_compiled_model(const Model& model) {
  ConstantPool constants;
  Document contents;
  contents.add("producer", to_document(program_version()));
  contents.add("description", write_description(model.description));
  contents.add("graph", write_graph(model.graph, constants));
  const std::string description = to_cbor(contents);

  Header header{{}, 0, format_version, description.size(), static_cast<uint64_t>(constants.size())};
  magic.copy(header.signature.data(), magic.size());
  std::string file(header.constants_offset(), '\0');
  std::memcpy(file.data(), &header, sizeof header);
  description.copy(&file[sizeof header], description.size());
  file.reserve(file.size() + constants.size());
  for (const std::string_view piece : constants.pieces()) file += piece;
  header.checksum = checksum_of(file);
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

Model read_compiled_model(std::string_view bytes, const Path& path) {
  try {
    return parse(bytes, path);
  } catch (const Invalid& cause) {
    throw Error(code::file_damaged,
                cat("the compiled model `", path, "` is damaged: ", cause.what()),
                "copy it again, or remake it with `edgewise compile`");
  }
}

void check_format_version(int64_t version, int64_t supported, const Path& path) {
  require(version >= 1, "its format version is ", version);
  if (version <= supported) return;
  throw Error(code::file_too_new,
              cat("`", path, "` has format version ", version, ", and this Edgewise reads up to ",
                  supported),
              "update Edgewise");
}

}  // namespace edgewise
