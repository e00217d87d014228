#include <numeric>

#include "kernels/packing.h"
#include "runtime/steps/post_ops.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// A product of two activations. Each task packs as many of the right matrix's columns as the cache
/// holds, and takes bands of the left matrix's rows past them. Products with constant weights are
/// lowered to convolutions.
///
/// Integers are multiplied less a centre, which lets them fit an `Operand`. Where that is not their
/// zero point, a term for each column or each row makes up for it.
template <class Left, class Right, class Operand>
class MatMulStep : public Step {
 public:
  MatMulStep(const Site& site, const kernels::ProductKernel& kernel)
      : kernels_(site.kernels),
        kernel_(kernel),
        rows_(site.output().shape[site.output().shape.rank() - 2]),
        depth_(site.input(0).shape.back()),
        columns_(site.output().shape.back()),
        row_bytes_(round_up(depth_ * int64_t{sizeof(Operand)}, word_size)),
        group_columns_(
            round_up(std::max<int64_t>(std::min(columns_, cache_bytes / (row_bytes_ + 1)), 1),
                     kernel.max_columns)),
        left_zero_(encoding_of(site.input(0)).zero_point),
        left_centre_(centre_of(site.input(0), kernel)),
        right_zero_(encoding_of(site.input(1)).zero_point),
        right_centre_(in_bytes ? 128 : right_zero_),
        post_ops_(site, 1, kernel.max_columns),
        shape_(site.output().shape),
        multipliers_(kernel.max_columns,
                     integer ? sum_multiplier(site.input(0), site.input(1), 0, site.output()) : 1) {
  }

  std::string_view kernel() const override {
    if (wide) return "matmul wide";
    if (in_bytes) return "matmul int8";
    return integer ? "matmul int16" : "matmul float";
  }

  int64_t scratch_bytes() const override {
    return (row_bytes_ + 2 * word_size) * group_columns_ + planes * row_bytes_ * band_rows;
  }

  void run(const Call& call) const override {
    const int64_t groups = ceil_div(columns_, group_columns_);
    const int64_t packings = MatMul::batch_of(shape_).product() * groups;
    const int64_t threads = call.pool.size();
    const int64_t parts = packings >= 4 * threads ? 1 : threads / std::gcd(threads, packings);
    call.pool.for_each_in_place(packings * parts, [&](int64_t task, int thread) {
      multiply(call, task / parts / groups, Share(rows_, task % parts, parts),
               task / parts % groups * group_columns_, call.scratch_of(thread));
    });
  }

 private:
  static constexpr bool integer = std::is_integral_v<Left>;
  static constexpr bool wide = std::is_same_v<Left, uint16_t>;
  static constexpr bool in_bytes = std::is_same_v<Operand, int8_t>;
  static constexpr int planes = wide && in_bytes ? 2 : 1;
  static constexpr int64_t cache_bytes = 128 << 10;
  static constexpr int64_t band_rows = 96;
  static_assert(band_rows * word_size >= kernels::Filters::slack);

  /// Where the kernel can read them: in place, or else in `scratch`.
  const std::byte* left_rows(const Left* left, int64_t rows, std::byte* scratch) const {
    const auto* first = reinterpret_cast<const std::byte*>(left);
    const int64_t pitch = depth_ * int64_t{sizeof(Left)};
    if (!wide && pitch == row_bytes_ && sizeof(Left) == sizeof(Operand)) return first;
    const kernels::Rows all{first, pitch, scratch, row_bytes_, rows, depth_};
    if (planes == 2) {
      kernels_.split(all, row_bytes_ * band_rows);
    } else if (wide) {
      kernels_.centre(all, sizeof(Operand));
    } else {
      (in_bytes ? kernels_.copy : kernels_.widen)(all);
    }
    return scratch;
  }

  void start_sums(const Right* right, int64_t columns, std::byte* low, std::byte* high) const {
    auto* totals = reinterpret_cast<int32_t*>(low);
    std::fill_n(totals, group_columns_, 0);
    std::fill_n(reinterpret_cast<int32_t*>(high), group_columns_, 0);
    if constexpr (integer) {
      for (int64_t k = 0; k < depth_; ++k, right += columns_) {
        for (int64_t column = 0; column < columns; ++column) totals[column] += right[column];
      }
      for (int64_t column = 0; column < columns; ++column) {
        const int64_t term = (totals[column] - depth_ * right_zero_) * (left_centre_ - left_zero_);
        totals[column] = static_cast<int32_t>(term);
        if (wide) start_wide_sum(term, low, high, column);
      }
    }
  }

  /// For a row of bytes, as the kernel reads it.
  int32_t row_term(const std::byte* row) const {
    const auto* bytes = reinterpret_cast<const uint8_t*>(row);
    const int64_t total = std::accumulate(bytes, bytes + depth_, int32_t{0});
    return static_cast<int32_t>((total - depth_ * kernel_.centre) * (right_centre_ - right_zero_));
  }

  void multiply(const Call& call, int64_t matrix, Share rows, int64_t column,
                std::byte* scratch) const {
    const auto matrix_in = [&](size_t i) {
      return MatMul::matrix_for(matrix, call.inputs[i].shape(), shape_);
    };
    const Left* left = call.inputs[0].as<Left>() + (matrix_in(0) * rows_ + rows.first) * depth_;
    const Right* right = call.inputs[1].as<Right>() + matrix_in(1) * depth_ * columns_ + column;
    const int64_t columns = std::min(group_columns_, columns_ - column);
    std::byte* low = scratch;
    std::byte* high = low + group_columns_ * word_size;
    std::byte* packed = high + group_columns_ * word_size;
    const kernels::PackedLayout layout(kernel_, 1, depth_, columns);
    layout.pack_rows(packed, [=, stride = columns_, centre = static_cast<Right>(right_centre_)](
                                 int64_t k, int64_t own) {
      return static_cast<Operand>(right[k * stride + own] - centre);
    });
    start_sums(right, columns, low, high);

    constexpr int64_t only_run = 0;
    std::array<int32_t, planes * band_rows> row_terms;
    kernels::Product product{{.step = row_bytes_},
                             {},
                             {},
                             in_bytes ? row_terms.data() : nullptr,
                             row_bytes_ * band_rows};
    for (int64_t first = 0; first < rows.count; first += band_rows, left += band_rows * depth_) {
      product.rows.count = std::min(band_rows, rows.count - first);
      product.rows.first =
          left_rows(left, product.rows.count, packed + row_bytes_ * group_columns_);
      for (int64_t i = 0; in_bytes && i < planes * product.rows.count; ++i) {
        row_terms[i] =
            row_term(product.rows.first + i / planes * row_bytes_ + i % planes * product.low_plane);
      }
      for (int64_t index = 0; index < layout.blocks(); ++index) {
        const auto block = layout.block(index);
        const int64_t slot = block.first_column * word_size;
        product.filters = {packed + block.byte_offset, low + slot,   high + slot, &only_run, 1,
                           layout.words_per_run(),     block.columns};
        product.store =
            post_ops_.store(call, matrix * rows_ + rows.first + first, column + block.first_column);
        product.store.multipliers = multipliers_.data();
        kernel_.dense(product);
      }
    }
  }

  const kernels::KernelSet& kernels_;
  const kernels::ProductKernel& kernel_;
  int64_t rows_;
  int64_t depth_;
  int64_t columns_;
  int64_t row_bytes_;      ///< Of a left row or a right column, as the kernel reads it.
  int64_t group_columns_;  ///< Packed at once.
  int32_t left_zero_;
  int32_t left_centre_;
  int32_t right_zero_;
  int32_t right_centre_;
  PostOps post_ops_;
  Shape shape_;
  std::vector<float> multipliers_;
};

}  // namespace

std::unique_ptr<Step> make_matmul_step(const Site& site) {
  const kernels::KernelSet& all = site.kernels;
  if (!site.input(0).is_quantized()) {
    return std::make_unique<MatMulStep<float, float, float>>(site, all.float_product);
  }
  if (site.input(0).dtype == DType::uint16) {
    if (all.split_product.dense != nullptr) {
      return std::make_unique<MatMulStep<uint16_t, uint8_t, int8_t>>(site, all.split_product);
    }
    return std::make_unique<MatMulStep<uint16_t, uint8_t, int16_t>>(site, all.wide_product);
  }
  if (all.int8_product.operands == kernels::Operands::byte_quads && all.int8_product.takes_lowest) {
    return std::make_unique<MatMulStep<uint8_t, uint8_t, int8_t>>(site, all.int8_product);
  }
  return std::make_unique<MatMulStep<uint8_t, uint8_t, int16_t>>(site, all.int16_product);
}

}  // namespace edgewise::runtime
