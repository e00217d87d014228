#include "tensor/npy.h"

#include <bit>
#include <cstring>

#include "base/integers.h"

namespace edgewise {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The header is a Python dictionary of three known keys, so finding them is enough.
std::string_view entry(std::string_view header, std::string_view key, char open, char close) {
  const size_t position = header.find(cat("'", key, "'"));
  require(position != std::string_view::npos, "its header has no `", key, "`");
  const size_t first = header.find(open, position + key.size() + 2);
  const size_t last = header.find(close, first + 1);
  require(first != std::string_view::npos && last != std::string_view::npos,
          "its header is malformed");
  return header.substr(first + 1, last - first - 1);
}

NpyHeader parse_header(std::string_view text) {
  NpyHeader header;
  const std::string_view type = entry(text, "descr", '\'', '\'');
  constexpr std::array known{"f2", "f4", "f8", "b1", "i1", "i2",
                             "i4", "i8", "u1", "u2", "u4", "u8"};
  require(type.size() == 3 && std::count(known.begin(), known.end(), type.substr(1)) == 1,
          "its element type `", type, "` is not a plain number");
  header.big_endian = type[0] == '>';
  header.kind = type[1];
  header.item_size = type[2] - '0';
  header.fortran_order = trim(entry(text, "fortran_order", ':', ',')).starts_with("True");
  for (const std::string_view size : split(entry(text, "shape", '(', ')'), ',')) {
    if (!trim(size).empty()) header.shape.push_back(parse_integer(size).value_or(-1));
  }
  return header;
}

template <class T>
T read_item(const NpyHeader& header, const char* item) {
  const int64_t unused_bits = 64 - 8 * header.item_size;
  uint64_t bits = 0;
  std::memcpy(&bits, item, header.item_size);
  if (header.big_endian) bits = __builtin_bswap64(bits) >> unused_bits;
  if constexpr (std::is_integral_v<T>) {
    const int64_t extended = static_cast<int64_t>(bits << unused_bits) >> unused_bits;
    return static_cast<T>(header.kind == 'i' ? extended : static_cast<int64_t>(bits));
  } else {
    if (header.item_size == 2) return half_to_float(static_cast<uint16_t>(bits));
    if (header.item_size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
    return static_cast<float>(std::bit_cast<double>(bits));
  }
}

}  // namespace

DType NpyHeader::dtype() const {
  if (kind == 'f') return DType::float32;
  if (kind == 'b') return DType::boolean;
  if (item_size == 1) return kind == 'u' ? DType::uint8 : DType::int8;
  return kind == 'i' && item_size == 4 ? DType::int32 : DType::int64;
}

Tensor read_npy_elements(const NpyHeader& header, std::string_view data) {
  check_shape(header.shape);
  const Type type{header.dtype(), header.shape, {}};
  const int64_t count = type.elements();
  require(std::ssize(data) == count * header.item_size, "it has ", data.size(),
          " bytes of data where the shape ", type.shape, " needs ", count * header.item_size);
  if (!header.big_endian && !header.fortran_order && header.item_size == element_size(type.dtype)) {
    return {type, data};
  }
  Strides strides = dense_strides(type.shape);
  for (int axis = 0; header.fortran_order && axis < strides.rank(); ++axis) {
    strides[axis] = type.shape.part(0, axis).product();
  }
  Tensor tensor(type);
  with_element_type(type.dtype, [&]<class T>(T) {
    T* items = tensor.mutable_view().as<T>();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position = header.fortran_order ? offset_of(i, type.shape, strides) : i;
      items[i] = read_item<T>(header, &data[position * header.item_size]);
    }
  });
  return tensor;
}

NpyHeader read_npy_header(std::string_view start) {
  require(start.starts_with(magic), "it is not a NumPy array");
  require(start.size() >= 12, "it is cut off");
  const size_t preamble = start[6] == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &start[8], preamble - 8);
  require(length <= start.size() - preamble, "it is cut off");
  NpyHeader header = parse_header(start.substr(preamble, length));
  header.size = static_cast<int64_t>(preamble + length);
  return header;
}

Tensor from_npy(std::string_view bytes) {
  const NpyHeader header = read_npy_header(bytes);
  return read_npy_elements(header, bytes.substr(header.size));
}

std::string npy_header(const Type& type) {
  constexpr std::array descriptions{"<f4", "|u1", "|i1", "<i4", "<i8", "|b1", "<u2", "|i1"};
  constexpr int64_t preamble = 10;
  std::string header = cat("{'descr': '", descriptions[static_cast<size_t>(type.dtype)],
                           "', 'fortran_order': False, 'shape': (", join(type.shape),
                           type.shape.rank() == 1 ? ",), }" : "), }");
  header.resize(round_up(preamble + std::ssize(header) + 1, 64) - preamble, ' ');
  header.back() = '\n';
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return bytes.append(header);
}

std::string to_npy(ConstView tensor) {
  return npy_header(tensor.type()).append(tensor.as<char>(), tensor.type().bytes());
}

}  // namespace edgewise
