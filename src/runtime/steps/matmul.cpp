#include "base/aligned_buffer.h"
#include "kernels/packing.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// A product of two activations. Each task packs one block of the right matrix's columns and
/// takes the left matrix's rows past it. Products with constant weights are lowered to
/// convolutions.
template <class Left, class Right, class Operand>
class MatMulStep : public Step {
 public:
  MatMulStep(const Site& site, const kernels::ProductKernel& kernel)
      : kernel_(kernel),
        rows_(site.output().shape[site.output().shape.rank() - 2]),
        depth_(site.input(0).shape.back()),
        columns_(site.output().shape.back()),
        layout_(kernel, 1, depth_, columns_),
        left_zero_(encoding_of(site.input(0)).zero_point),
        left_centre_(wide ? wide_centre : left_zero_),
        right_zero_(encoding_of(site.input(1)).zero_point),
        output_encoding_(encoding_of(site.output())),
        output_size_(element_size(site.output().dtype)),
        zeros_(kernel.max_columns * word_size),
        multipliers_(kernel.max_columns,
                     integer ? sum_multiplier(site.input(0), site.input(1), 0, site.output()) : 1) {
  }

  std::string_view kernel() const override {
    if (wide) return "matmul wide";
    return integer ? "matmul int16" : "matmul float";
  }

  int64_t scratch_bytes() const override { return row_bytes() * (kernel_.max_columns + band_rows); }

  void run(const Call& call) const override {
    const Shape& shape = call.output.shape();
    call.pool.for_each_in_place(
        MatMul::batch_of(shape).product() * layout_.blocks(), [&](int64_t task, int thread) {
          const int64_t matrix = task / layout_.blocks();
          const auto start_in = [&](ConstView operand, int64_t size) {
            return MatMul::matrix_for(matrix, operand.shape(), shape) * size;
          };
          const auto block = layout_.block(task % layout_.blocks());
          multiply(
              call.inputs[0].as<Left>() + start_in(call.inputs[0], rows_ * depth_),
              call.inputs[1].as<Right>() + start_in(call.inputs[1], depth_ * columns_) +
                  block.first_column,
              block.columns,
              call.output.data() + (matrix * rows_ * columns_ + block.first_column) * output_size_,
              call.scratch_of(thread));
        });
  }

 private:
  static constexpr bool integer = std::is_integral_v<Left>;
  static constexpr bool wide = std::is_same_v<Left, uint16_t>;
  static constexpr int64_t most_columns = 64;
  static constexpr int64_t band_rows = 48;

  int64_t row_bytes() const { return layout_.words_per_run() * word_size; }

  template <class Stored>
  static Operand centred(Stored value, int32_t zero) {
    return static_cast<Operand>(value - static_cast<Stored>(zero));
  }

  /// Floats are read where they are; integers are centred into `scratch`.
  const std::byte* left_rows(const Left* left, int64_t rows, std::byte* scratch) const {
    if (!integer) return reinterpret_cast<const std::byte*>(left);
    for (int64_t row = 0; row < rows; ++row, left += depth_) {
      std::transform(left, left + depth_, reinterpret_cast<Operand*>(scratch + row * row_bytes()),
                     [zero = left_centre_](Left value) { return centred(value, zero); });
    }
    return scratch;
  }

  /// What centring the left operands elsewhere than at their zero point leaves out of each sum.
  void start_sums(const Right* right, int64_t columns, std::byte* low, std::byte* high) const {
    std::array<int32_t, most_columns> totals{};
    for (int64_t k = 0; k < depth_; ++k, right += columns_) {
      for (int64_t column = 0; column < columns; ++column) {
        totals[column] += centred(right[column], right_zero_);
      }
    }
    for (int64_t column = 0; column < most_columns; ++column) {
      start_wide_sum(int64_t{totals[column]} * (left_centre_ - left_zero_), low, high, column);
    }
  }

  void multiply(const Left* left, const Right* right, int64_t columns, std::byte* output,
                std::byte* scratch) const {
    kernels::PackedLayout(kernel_, 1, depth_, columns)
        .pack_rows(scratch, [=, stride = columns_, zero = right_zero_](int64_t k, int64_t column) {
          return centred(right[k * stride + column], zero);
        });
    constexpr int64_t only_run = 0;
    kernels::Product product{
        {.step = row_bytes()},
        {scratch, zeros_.data(), nullptr, &only_run, 1, layout_.words_per_run(), columns},
        {}};
    std::array<std::array<int32_t, most_columns>, 2> starts;
    if constexpr (wide) {
      auto* low = reinterpret_cast<std::byte*>(starts[0].data());
      auto* high = reinterpret_cast<std::byte*>(starts[1].data());
      start_sums(right, columns, low, high);
      product.filters.initial = low;
      product.filters.initial_high = high;
    }
    product.store.multipliers = multipliers_.data();
    product.store.output_pitch = columns_ * output_size_;
    for (int64_t first = 0; first < rows_; first += band_rows) {
      product.rows.count = std::min(band_rows, rows_ - first);
      product.rows.first = left_rows(left + first * depth_, product.rows.count,
                                     scratch + row_bytes() * kernel_.max_columns);
      product.store.output = {output + first * product.store.output_pitch, output_encoding_};
      kernel_.dense(product);
    }
  }

  const kernels::ProductKernel& kernel_;
  int64_t rows_;
  int64_t depth_;
  int64_t columns_;
  kernels::PackedLayout layout_;
  int32_t left_zero_;
  int32_t left_centre_;  ///< What is taken off the left operands, so that they fit an int16.
  int32_t right_zero_;
  kernels::Encoding output_encoding_;
  int64_t output_size_;
  AlignedBuffer zeros_;
  std::vector<float> multipliers_;
};

}  // namespace

std::unique_ptr<Step> make_matmul_step(const Site& site) {
  if (site.input(0).dtype == DType::uint16) {
    return std::make_unique<MatMulStep<uint16_t, uint8_t, int16_t>>(site,
                                                                    site.kernels.wide_product);
  }
  if (site.input(0).is_quantized()) {
    return std::make_unique<MatMulStep<uint8_t, uint8_t, int16_t>>(site,
                                                                   site.kernels.int16_product);
  }
  return std::make_unique<MatMulStep<float, float, float>>(site, site.kernels.float_product);
}

}  // namespace edgewise::runtime
