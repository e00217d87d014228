#include <numeric>

#include "runtime/steps/conv/forms.h"
#include "runtime/steps/conv/layer.h"
#include "runtime/steps/conv/stager.h"

namespace edgewise::runtime {
namespace {

namespace winograd = kernels::winograd;

/// The sizes that follow from a layer's shape.
struct Tiling {
  bool is_float;
  kernels::ProductKernel packing;
  int64_t rows;
  int64_t columns;
  int64_t words;  ///< That the channels take.
  int64_t point_bytes;
  int64_t block_bytes;  ///< Once transformed.
  int64_t blocks_together;
  /// Whether the transformed input is small enough to be kept for all blocks of filters.
  bool keeps_input;

  explicit Tiling(const Site& site)
      : is_float(!site.input(0).is_quantized()),
        packing(is_float ? site.kernels.float_product : site.kernels.int16_product),
        rows(ceil_div(site.output().shape[1], winograd::side)),
        columns(ceil_div(site.output().shape[2], winograd::side)),
        words(ceil_div(site.input(0).shape[3], operands_per_word(packing.operands))),
        point_bytes(round_up(words, packing.lanes) * kernels::word_size) {
    constexpr int64_t cache_bytes = 400 << 10;
    const auto transformed_bytes = [&] {
      return winograd::points * (words * packing.max_columns * kernels::word_size + winograd::gap);
    };
    if (!is_float) packing.operands = kernels::Operands::int16_by_int8_pairs;
    if (transformed_bytes() > cache_bytes) packing.max_columns = 2 * packing.lanes;
    block_bytes = transformed_bytes();
    const int64_t blocks = ceil_div(site.output().shape[3], packing.max_columns);
    keeps_input = blocks * block_bytes > cache_bytes && site.output().shape[0] == 1 &&
                  rows * row_bytes() < (is_float ? 4 * cache_bytes : cache_bytes * 5 / 4);
    blocks_together = keeps_input ? 1 : std::clamp<int64_t>(cache_bytes / block_bytes, 1, blocks);
  }

  int64_t row_bytes() const { return columns * winograd::points * point_bytes; }
};

/// Keeps the weights as they are, and transforms a few blocks at a time into scratch memory.
/// Transformed, they would be four or eight times as large, and take longer to fetch than to make.
class WinogradStep : public Step {
 public:
  explicit WinogradStep(const Site& site)
      : kernel_(site.input(0).is_quantized() ? site.kernels.winograd : site.kernels.float_winograd),
        out_(site.output().shape),
        tiling_(site),
        stager_(site, element_size(site.input(0).dtype), tiling_.columns * winograd::side + 2),
        layer_(site, tiling_.packing, Arrangement::by_taps(site.input(1).shape, 1), 1) {
    constexpr int64_t least_tiles = 16;
    band_rows_ = tiling_.keeps_input
                     ? tiling_.rows
                     : std::min(tiling_.rows, ceil_div(least_tiles, tiling_.columns));
  }

  std::string_view kernel() const override {
    return tiling_.is_float ? "winograd float" : "winograd";
  }
  int64_t scratch_bytes() const override {
    return tiling_.blocks_together * tiling_.block_bytes + staged_bytes() +
           band_rows_ * tiling_.row_bytes();
  }

  void run(const Call& call) const override {
    const int64_t threads = call.pool.size();
    const int64_t blocks = std::ssize(layer_.blocks());
    const int64_t groups = ceil_div(blocks, tiling_.blocks_together);
    const int64_t crews = std::gcd(groups, threads);
    const int64_t parts = std::min(tiling_.rows, threads / crews);
    call.pool.for_each_in_place(parts * crews, [&](int64_t task, int thread) {
      const Share own(groups, task % crews, crews);
      for (int64_t group = own.first; group < own.first + own.count; ++group) {
        const Share filters(blocks, group, groups);
        convolve(call, layer_.blocks().subspan(filters.first, filters.count),
                 Share(tiling_.rows, task / crews, parts), call.scratch_of(thread),
                 tiling_.keeps_input && group > own.first);
      }
    });
  }

 private:
  int64_t staged_bytes() const { return stager_.bytes_for(band_rows_ * winograd::side); }

  void convolve(const Call& call, std::span<const Layer::Block> blocks, Share tile_rows,
                std::byte* weights, bool has_input) const {
    for (int64_t index = 0; index < std::ssize(blocks); ++index) {
      kernel_.transform_weights(blocks[index].filters, weights + index * tiling_.block_bytes);
    }
    std::byte* staged = weights + tiling_.blocks_together * tiling_.block_bytes;
    const int64_t bands = ceil_div(tile_rows.count, band_rows_);
    for (int64_t task = 0; task < out_[0] * bands; ++task) {
      const int64_t image = task / bands;
      const Share band(tile_rows.count, task % bands, bands);
      const int64_t top = (tile_rows.first + band.first) * winograd::side;
      const int64_t height = band.count * winograd::side;
      const winograd::Tiles tiles{staged + staged_bytes(), tiling_.point_bytes,
                                  std::min(height, out_[1] - top), out_[2]};
      if (!has_input) {
        stager_.stage(call, image, top, height, staged);
        kernel_.transform_input(
            {.first = staged, .step = stager_.pixel_bytes(), .line_step = stager_.row_bytes()},
            tiles);
      }
      for (int64_t index = 0; index < std::ssize(blocks); ++index) {
        kernels::Filters filters = blocks[index].filters;
        filters.weights = weights + index * tiling_.block_bytes;
        kernel_.multiply(tiles, filters,
                         layer_.store(call, blocks[index], (image * out_[1] + top) * out_[2]));
      }
    }
  }

  const winograd::Kernel& kernel_;
  Shape out_;
  Tiling tiling_;
  Stager stager_;
  Layer layer_;
  int64_t band_rows_ = 1;  ///< Of tiles.
};

}  // namespace

bool winograd_is_exact(const Site& site) {
  if (!site.node.as<Conv>()->suits_winograd() || site.input(0).dtype != DType::uint8 ||
      site.input(1).quantization->zero_point != 0) {
    return false;
  }
  // The extreme sums take 255 for the weights of one sign, and 0 for the others.
  for (int64_t filter = 0; filter < site.output().shape[3]; ++filter) {
    const auto [rising, falling] = weight_totals(site, filter);
    if (UINT8_MAX * std::max(rising, falling) >= winograd::sum_limit) return false;
  }
  return true;
}

double winograd_cost(const Site& site) {
  // Of the transforms, for a vector.
  constexpr double of_input = 150;
  constexpr double of_sums = 250;
  const Tiling tiling(site);
  const kernels::ProductKernel& kernel = tiling.packing;
  const auto of_weights = static_cast<double>(20 * kernel.lanes);  // It waits for the cache.
  const auto words = static_cast<double>(tiling.words);
  const int64_t all = site.output().shape[3];
  const int64_t filters =
      tiling.keeps_input ? all : std::min(all, tiling.blocks_together * kernel.max_columns);
  const double per_tile = winograd::points * words * kernel.cost + of_sums +
                          of_input * static_cast<double>(ceil_div(tiling.words, kernel.lanes)) /
                              static_cast<double>(ceil_div(filters, kernel.lanes));
  return static_cast<double>(tiling.rows * tiling.columns) * per_tile + words * of_weights;
}

std::unique_ptr<Step> make_winograd_step(const Site& site) {
  return std::make_unique<WinogradStep>(site);
}

}  // namespace edgewise::runtime
