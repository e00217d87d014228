#include "support.h"

#include <cstdlib>

#include "compile/compile.h"

namespace edgewise {
namespace kernels {

extern const KernelSet emulated_avx_vnni;
extern const KernelSet emulated_avx512;

}  // namespace kernels

int32_t RandomGraph::between(int32_t low, int32_t high) {
  return std::uniform_int_distribution<int32_t>(low, high)(random_);
}

int32_t RandomGraph::one_of(std::initializer_list<int32_t> choices) {
  return choices.begin()[between(0, static_cast<int32_t>(choices.size()) - 1)];
}

Permutation RandomGraph::order(int rank) {
  Permutation result = identity_order(rank);
  for (int axis = 1; axis < rank; ++axis) std::swap(result[axis], result[between(0, axis)]);
  return result;
}

Tensor RandomGraph::reals(const Shape& shape, float amplitude) {
  Tensor tensor(Type::float32(shape));
  std::uniform_real_distribution<float> uniform(-amplitude, amplitude);
  for (float& value : tensor.mutable_values<float>()) value = uniform(random_);
  return tensor;
}

Type RandomGraph::storage(bool quantized, const Shape& shape) {
  if (!quantized) return Type::float32(shape);
  if (mixes_precisions && between(0, 2) > 0) {
    return {DType::uint16, shape,
            Quantization{{static_cast<float>(between(20, 40)) / 256000},
                         one_of({0, 25000, 32768, 65535})}};
  }
  return {
      DType::uint8, shape,
      Quantization{{static_cast<float>(between(20, 40)) / 1000}, one_of({0, 97, 128, 131, 255})}};
}

ValueId RandomGraph::feed(const Shape& shape, bool quantized) {
  feeds.push_back(reals(shape));
  return input("x", storage(quantized, shape));
}

ValueId RandomGraph::conv(const Conv& op, ValueId x, int64_t filters, bool quantized_output) {
  const Shape shape{filters, graph.shape(x)[1] / op.groups, op.window.y.kernel, op.window.x.kernel};
  const float amplitude = 1 / std::sqrt(static_cast<float>(shape.part(1, 4).product()));
  Tensor weights = reals(shape, amplitude);
  Tensor bias = reals({filters}, 1);
  if (type(x).is_quantized()) {
    Quantization quantization;
    while (std::ssize(quantization.scales) < filters) {
      quantization.scales.push_back(amplitude / static_cast<float>(between(100, 200)));
    }
    // Weights of up to 64 are pair-safe, and some kernels take no -128.
    const int32_t top = mixes_precisions ? one_of({7, 64, 130}) : one_of({127, 127, 130});
    weights = Tensor({top == 7 ? DType::int4 : DType::int8, shape, quantization},
                     reals(shape, static_cast<float>(top)).converted(DType::int8).bytes());
    bias = reals({filters}, 3000).converted(DType::int32);
  }
  return add(op, {x, constant(weights), constant(bias)}, storage(quantized_output));
}

std::vector<const kernels::KernelSet*> tested_kernels() {
  if (std::getenv("EDGEWISE_ISA") != nullptr) return {&kernels::selected_kernels()};
  std::vector<const kernels::KernelSet*> sets = kernels::supported_kernels();
#ifdef __x86_64__
  const auto has = [&](const kernels::KernelSet& set) {
    return std::count(sets.begin(), sets.end(), &set) > 0;
  };
  const bool always = std::getenv("EDGEWISE_TEST_EMULATED") != nullptr;
  if (!has(kernels::avx2_kernels)) return sets;
  if (always || !has(kernels::avx_vnni_kernels)) sets.push_back(&kernels::emulated_avx_vnni);
  if (always || !has(kernels::avx512_vbmi_kernels)) sets.push_back(&kernels::emulated_avx512);
#endif
  return sets;
}

testing::AssertionResult runtime_equals_emulator(const Graph& graph,
                                                 std::span<const Tensor> inputs) {
  verify(graph);
  const std::vector<Tensor> expected = emulate(graph, inputs);
  const Graph compiled = compile(graph);
  verify(compiled);
  const auto differs = [&](const runtime::Engine& engine, int threads) {
    runtime::Context context(engine, threads);
    context.run(views_of(inputs));
    return !std::equal(expected.begin(), expected.end(), compiled.outputs.begin(),
                       [&](const Tensor& wanted, ValueId id) {
                         const Tensor actual(context.result(id));
                         return actual.type() == wanted.type() && actual.bytes() == wanted.bytes();
                       });
  };
  for (const kernels::KernelSet* kernels : tested_kernels()) {
    for (const auto winograd : {runtime::Winograd::always, runtime::Winograd::never}) {
      const runtime::Engine engine(compiled,
                                   {.kernels = kernels, .winograd = winograd, .band_bytes = 1});
      const std::vector<std::string> names = kernel_names(engine);
      for (const int threads : {1, 2}) {
        if (!differs(engine, threads)) continue;
        return testing::AssertionFailure()
               << cat(operator_labels(graph), " as ", names, " differs with ", kernels->name,
                      " on ", counted(threads, "thread"));
      }
      if (std::count(names.begin(), names.end(), "winograd") == 0) break;
    }
  }
  return testing::AssertionSuccess();
}

std::vector<std::string> kernel_names(const runtime::Engine& engine) {
  std::vector<std::string> names;
  while (names.size() < engine.launches().size()) {
    names.emplace_back(engine.kernel_of(names.size()));
  }
  return names;
}

float largest_error(const Graph& expected, const Graph& actual, std::span<const Tensor> inputs) {
  verify(actual);
  const std::vector<Tensor> a = emulate(expected, inputs);
  const std::vector<Tensor> b = emulate(actual, inputs);
  float largest = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i].type() != b[i].type()) return HUGE_VALF;
    const float* found = b[i].view().as<float>();
    for (const float value : a[i].values<float>()) {
      const float error = std::abs(*found++ - value) / (1 + std::abs(value));
      largest = std::max(largest, std::isnan(error) ? HUGE_VALF : error);
    }
  }
  return largest;
}

std::vector<std::string> operator_labels(const Graph& graph) {
  std::vector<std::string> labels;
  labels.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) labels.push_back(operator_label(node.op));
  return labels;
}

}  // namespace edgewise
