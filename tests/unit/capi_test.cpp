#include <gtest/gtest.h>

#include <cmath>
#include <edgewise/edgewise.hpp>
#include <numeric>
#include <thread>

#include "compile/compile.h"
#include "ir/builder.h"
#include "runtime/model_file.h"

namespace edgewise {
namespace {

using Floats = std::vector<float>;

std::string compiled(Description description, Builder& b) {
  for (const ValueId id : b.graph.inputs) {
    if (description.inputs.size() == b.graph.inputs.size()) break;
    description.inputs.push_back({b.graph.values[id].name, b.shape(id), "float32", {}, {}});
  }
  for (const ValueId id : b.graph.outputs) {
    description.outputs.push_back({"y", b.shape(id), "float32", {}, {}});
  }
  return write_compiled_model({std::move(description), compile(b.graph)});
}

/// Twice its input of [1,2,3].
std::string doubling() {
  Builder b;
  b.graph.outputs = {
      b.binary(BinaryFunction::multiply, b.input("x", Type::float32({1, 2, 3})), b.scalar(2))};
  return compiled({}, b);
}

/// A head of 2x3 cells of 8 pixels, with four distances and two classes, for 24x16 images.
std::string detector() {
  const Shape head{1, 6, 2, 3};
  Description description;
  description.inputs = {
      {"picture", {1, 3, 16, 24}, "float32", Layout::nchw, Preprocessing{.fit = Fit::letterbox}},
      {"head", head, "float32", {}, {}}};
  description.class_names = {"cat", "dog"};
  auto& own = std::get<Detector>(description.decoders.emplace_back(Detector()));
  own.classes = 2;
  own.strides = {8};
  own.box_coding = BoxCoding::distance;
  own.reg_max = 1;
  own.grids = {{2,
                3,
                1,
                {8, 8},
                {0.5F, 0.5F},
                {Strip::in_map(Role::box, 0, head), Strip::in_map(Role::classes, 0, head, 4)}}};
  Builder b;
  b.input("picture", Type::float32(description.inputs[0].shape));
  b.graph.outputs = b.graph.heads = {b.input("head", Type::float32(head))};
  return compiled(std::move(description), b);
}

ew::Model load(const std::string& bytes) { return {bytes.data(), bytes.size()}; }

void expect_failure(ew_status found, ew_status wanted, std::initializer_list<const char*> words) {
  EXPECT_EQ(found, wanted);
  const std::string message = ew_last_error()->message;
  for (const char* word : words) EXPECT_NE(message.find(word), std::string::npos) << message;
  EXPECT_STRNE(ew_last_error()->help, "");
}

TEST(CApi, DescribesAndRuns) {
  const ew::Model model = load(doubling());
  const ew_tensor input = model.inputs().at(0);
  EXPECT_STREQ(input.name, "x");
  EXPECT_EQ(std::vector(input.shape, input.shape + input.rank), (std::vector<int64_t>{1, 2, 3}));
  EXPECT_EQ(std::vector(input.strides, input.strides + 3), (std::vector<int64_t>{24, 12, 4}));
  EXPECT_EQ(input.size, 24U);
  EXPECT_EQ(ew_model_input(model.get(), 1), nullptr);

  ew::Context context(model);
  const Floats x{1, 2, 3, 4, 5, 6};
  context.set_input(0, x.data(), x.size());
  context.run();
  EXPECT_EQ(context.copy_output<float>(0), (Floats{2, 4, 6, 8, 10, 12}));

  std::string shifted = "." + std::string(reinterpret_cast<const char*>(x.data()), input.size);
  ew::check(ew_set_input(context.get(), 0, EW_FLOAT32, &shifted[1], input.size));
  context.run();
  EXPECT_EQ(context.copy_output<float>(0).back(), 12);
}

TEST(CApi, AWrongBufferIsAnsweredWithBothSizes) {
  ew::Context context(load(doubling()));  // It outlives its model's handle.
  Floats x(7);
  ew_context* own = context.get();
  expect_failure(ew_set_input(own, 0, EW_FLOAT32, x.data(), 20), EW_BAD_BUFFER, {"24", "20"});
  expect_failure(ew_set_input(own, 0, EW_FLOAT32, x.data(), 28), EW_BAD_BUFFER, {"24", "28"});
  expect_failure(ew_set_input(own, 0, EW_UINT8, x.data(), 6), EW_BAD_BUFFER,
                 {"24 bytes of float32", "6 bytes of uint8"});
  expect_failure(ew_run(own), EW_BAD_CALL, {"`x` is not set"});
  EXPECT_EQ(ew_output(own, 0), nullptr);
  context.set_input(0, x.data(), 6);
  context.run();
  expect_failure(ew_copy_output(own, 0, EW_FLOAT32, x.data(), 23), EW_BAD_BUFFER, {"24", "23"});
  expect_failure(ew_copy_output(own, 0, EW_INT32, x.data(), 24), EW_BAD_BUFFER, {"int32"});
  EXPECT_EQ(ew_copy_output(own, 0, EW_FLOAT32, x.data(), 28), EW_OK);
  expect_failure(ew_predict(own), EW_BAD_CALL, {"no decoder is known"});
}

TEST(CApi, NullsAndBadFilesAreErrors) {
  ew_model* model = nullptr;
  const std::string bytes = doubling();
  for (size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_EQ(ew_model_load_memory(bytes.data(), size, &model), EW_BAD_FILE);
    ASSERT_EQ(model, nullptr);
  }
  expect_failure(ew_model_load("absent.ewm", &model), EW_BAD_FILE, {"absent.ewm"});
  expect_failure(ew_load_plugin("absent.so"), EW_BAD_FILE, {"absent.so"});
  ew::Context context(load(detector()));
  for (const ew_status status :
       {ew_model_load(nullptr, &model), ew_model_load("x", nullptr),
        ew_model_load_memory(nullptr, 9, &model), ew_context_create(nullptr, 1, nullptr),
        ew_run(nullptr), ew_predict(nullptr), ew_set_input(nullptr, 0, EW_INT8, nullptr, 0),
        ew_set_input(context.get(), 2, EW_INT8, nullptr, 0),
        ew_set_input(context.get(), 1, EW_FLOAT32, nullptr, 144),
        ew_set_frame(context.get(), 0, 0, nullptr), ew_set_frame(context.get(), 1, 0, nullptr),
        ew_decode(context.get(), nullptr, 1, 0, 0), ew_register_operator(nullptr),
        ew_set_option(context.get(), EW_SCORE_THRESHOLD, NAN), ew_load_plugin(nullptr)}) {
    EXPECT_EQ(status, EW_BAD_CALL);
  }
  EXPECT_EQ(ew_model_input_count(nullptr) + ew_result_count(nullptr), 0U);
  EXPECT_THROW(context.run(), ew::Error);
}

TEST(CApi, ContextsRunInParallelAndKeepTheirErrorsApart) {
  const ew::Model model = load(doubling());
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int number = 1; number <= 4; ++number) {
    threads.emplace_back([&, number] {
      ew::Context context(model, 2);
      const Floats x(6, static_cast<float>(number));
      for (int run = 0; run < 200; ++run) {
        expect_failure(ew_set_input(context.get(), 0, EW_FLOAT32, x.data(), number), EW_BAD_BUFFER,
                       {cat("is ", number, " bytes").c_str()});
        context.set_input(0, x.data(), x.size());
        context.run();
        EXPECT_EQ(context.copy_output<float>(0), Floats(6, 2 * x[0]));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

/// A dog in the cell of row 1 and column 2, half a cell to each side.
void expect_the_dog(const std::vector<ew_result>& results, float zoom, float top_padding) {
  ASSERT_EQ(results.size(), 1U);
  EXPECT_STREQ(results[0].label, "dog");
  EXPECT_NEAR(results[0].score, 0.75, 1e-5);
  const Floats expected{16 * zoom, (8 - top_padding) * zoom, 24 * zoom,
                        (16 - 2 * top_padding) * zoom};
  for (size_t i = 0; i < 4; ++i) EXPECT_NEAR(results[0].box[i], expected[i], 1e-3);
}

TEST(CApi, DecodesItsOwnHeadsForAFrame) {
  ew::Context context(load(detector()));
  Floats head(36, -9);
  std::fill_n(head.begin(), 24, 0.5F);
  head.back() = std::log(3.0F);
  context.set_input(1, head.data(), head.size());
  const std::vector<uint8_t> pixels(48 * 24 * 3);
  ew_frame frame{};  // NOLINT(bugprone-invalid-enum-default-initialization): set below.
  frame.format = EW_RGB;
  frame.width = 48;
  frame.height = 24;
  frame.data = pixels.data();
  frame.size = pixels.size() - 1;
  expect_failure(ew_set_frame(context.get(), 0, 0, &frame), EW_BAD_BUFFER, {"3456", "3455"});
  ++frame.size;
  context.set_frame(frame);
  expect_the_dog(context.predict(), 2, 2);
  context.set_option(EW_SCORE_THRESHOLD, 0.8);
  EXPECT_TRUE(context.predict().empty());
}

TEST(CApi, DecodesAChipsPaddedIntegers) {
  const ew::Model model = load(detector());
  ew::Context context(model);
  ew_rectangle place{};
  ew::check(ew_model_place(model.get(), 48, 24, &place));
  EXPECT_EQ((std::array{place.left, place.top, place.width, place.height}),
            (std::array{0, 2, 24, 12}));

  // Channels last, and padded from 6 to 8.
  std::vector<int8_t> levels(2 * 3 * 8, 5);
  for (size_t cell = 0; cell < 6; ++cell) levels[cell * 8 + 4] = levels[cell * 8 + 5] = -100;
  levels[5 * 8 + 5] = 4;
  const Floats scales{0.25F, 0.25F, 0.25F, 0.25F, 1, std::log(3.0F)};
  const std::array<int64_t, 4> strides{48, 24, 8, 1};
  ew_head head{
      levels.data(), levels.size(), EW_INT8, EW_NHWC, strides.data(), scales.data(), 6, 3, 0};
  expect_the_dog(context.decode({head}, 48, 24), 2, 2);
  expect_the_dog(context.decode({head}), 1, 0);

  head.size = 45;
  expect_failure(ew_decode(context.get(), &head, 1, 0, 0), EW_BAD_BUFFER, {"46", "45"});
  head.size = 48;
  head.scale_count = 5;
  expect_failure(ew_decode(context.get(), &head, 1, 0, 0), EW_BAD_CALL, {"1 or 6 scales"});
  head.strides = nullptr;
  expect_failure(ew_decode(context.get(), &head, 1, 0, 0), EW_BAD_BUFFER, {"36", "48"});
  EXPECT_EQ(ew_result_count(context.get()), 0U);
}

TEST(CApi, ARegisteredOperatorRunsAndMayFail) {
  static bool throws = false;
  const ew_operator total{"test::Total",
                          [](void*, const ew_node*, ew_output_type* outputs) -> const char* {
                            outputs[0] = {EW_FLOAT32, 1, {1}};
                            return nullptr;
                          },
                          [](void*, const ew_node* node, void* const* outputs) -> const char* {
                            if (throws) throw 7;
                            const auto* x = static_cast<const float*>(node->inputs[0]->data);
                            *static_cast<float*>(outputs[0]) =
                                std::accumulate(x, x + 3, node->attributes[0].floats[0]);
                            return x[0] < 0 ? "it is negative" : nullptr;
                          },
                          nullptr};
  Builder b;
  const Opaque op{total.type, 0,  DType::float32,
                  {1},        {}, CustomCall{{true}, 1, {{"start", 10.0F}}}};
  b.graph.outputs = {b.add(op, {b.input("x", Type::float32({3}))})};
  ew::Context context(load(compiled({}, b)));
  Floats x{1, 2, 3};
  context.set_input(0, x.data(), x.size());
  expect_failure(ew_run(context.get()), EW_CANNOT_RUN, {"test::Total"});

  ew::check(ew_register_operator(&total));
  context.run();
  EXPECT_EQ(context.copy_output<float>(0), Floats{16});
  x[0] = -1;
  expect_failure(ew_run(context.get()), EW_CANNOT_RUN, {"it is negative"});
  throws = true;
  expect_failure(ew_run(context.get()), EW_CANNOT_RUN, {"exception"});
  define_operator(total.type, nullptr);
}

}  // namespace
}  // namespace edgewise
