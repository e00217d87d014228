#include "base/aligned_buffer.h"
#include "kernels/packing.h"
#include "runtime/steps/step.h"

namespace edgewise::runtime {
namespace {

using kernels::word_size;

/// A product of two activations. Each task packs one block of the right matrix's columns and takes
/// the left matrix's rows past it. Products with constant weights are lowered to convolutions.
template <class Stored, class Operand>
class MatMulStep : public Step {
 public:
  MatMulStep(const Site& site, const kernels::ProductKernel& kernel)
      : kernel_(kernel),
        rows_(site.output().shape[site.output().shape.rank() - 2]),
        depth_(site.input(0).shape.back()),
        columns_(site.output().shape.back()),
        layout_(kernel, 1, depth_, columns_, kernel.max_columns),
        left_zero_(encoding_of(site.input(0)).zero_point),
        right_zero_(encoding_of(site.input(1)).zero_point),
        output_encoding_(encoding_of(site.output())),
        zeros_(kernel.max_columns * word_size),
        multipliers_(kernel.max_columns,
                     integer ? sum_multiplier(site.input(0), site.input(1), 0, site.output()) : 1) {
    for (int64_t row = 0; row < band_rows; ++row) row_offsets_[row] = row * row_bytes();
  }

  int64_t scratch_bytes() const override { return row_bytes() * (kernel_.max_columns + band_rows); }

  void run(const Call& call) const override {
    const Shape& shape = call.output.shape();
    call.pool.for_each(
        MatMul::batch_of(shape).product() * layout_.blocks(), [&](int64_t task, int thread) {
          const int64_t matrix = task / layout_.blocks();
          const auto matrix_of = [&](ConstView operand, int64_t size) {
            return operand.as<Stored>() + MatMul::matrix_for(matrix, operand.shape(), shape) * size;
          };
          const auto block = layout_.block(task % layout_.blocks());
          multiply(
              matrix_of(call.inputs[0], rows_ * depth_),
              matrix_of(call.inputs[1], depth_ * columns_) + block.first_column, block.columns,
              call.output.data() + (matrix * rows_ * columns_ + block.first_column) * output_size(),
              call.scratch_of(thread));
        });
  }

 private:
  static constexpr bool integer = std::is_integral_v<Stored>;
  static constexpr int64_t band_rows = 48;

  int64_t row_bytes() const { return layout_.words_per_run() * word_size; }
  int64_t output_size() const { return output_encoding_.quantized ? 1 : word_size; }

  static Operand centred(Stored value, int32_t zero) {
    return static_cast<Operand>(value - static_cast<Stored>(zero));
  }

  /// Floats are read where they are; bytes are widened into `scratch`.
  const std::byte* left_rows(const Stored* left, int64_t rows, std::byte* scratch) const {
    if (!integer) return reinterpret_cast<const std::byte*>(left);
    for (int64_t row = 0; row < rows; ++row, left += depth_) {
      std::transform(left, left + depth_, reinterpret_cast<Operand*>(scratch + row_offsets_[row]),
                     [zero = left_zero_](Stored value) { return centred(value, zero); });
    }
    return scratch;
  }

  void multiply(const Stored* left, const Stored* right, int64_t columns, std::byte* output,
                std::byte* scratch) const {
    kernels::PackedLayout(kernel_, 1, depth_, columns, kernel_.max_columns)
        .pack(scratch,
              [=, stride = columns_, zero = right_zero_](int64_t, int64_t k, int64_t column) {
                return centred(right[k * stride + column], zero);
              });
    constexpr int64_t only_run = 0;
    kernels::Product product;
    product.row_offsets = row_offsets_.data();
    product.run_offsets = &only_run;
    product.runs = 1;
    product.words_per_run = layout_.words_per_run();
    product.columns = columns;
    product.weights = scratch;
    product.initial = zeros_.data();
    product.multipliers = multipliers_.data();
    product.output_row_bytes = columns_ * output_size();
    for (int64_t first = 0; first < rows_; first += band_rows) {
      product.rows = std::min(band_rows, rows_ - first);
      product.input = left_rows(left + first * depth_, product.rows,
                                scratch + row_bytes() * kernel_.max_columns);
      product.output = {output + first * product.output_row_bytes, output_encoding_};
      kernel_.dense(product);
    }
  }

  const kernels::ProductKernel& kernel_;
  int64_t rows_;
  int64_t depth_;
  int64_t columns_;
  kernels::PackedLayout layout_;
  int32_t left_zero_;
  int32_t right_zero_;
  kernels::Encoding output_encoding_;
  AlignedBuffer zeros_;
  std::vector<float> multipliers_;
  std::array<int64_t, band_rows> row_offsets_{};
};

}  // namespace

std::unique_ptr<Step> make_matmul_step(const Site& site) {
  if (site.input(0).is_quantized()) {
    return std::make_unique<MatMulStep<uint8_t, int16_t>>(site, site.kernels.int16_product);
  }
  return std::make_unique<MatMulStep<float, float>>(site, site.kernels.float_product);
}

}  // namespace edgewise::runtime
