#include <cstring>

#include "base/cbor.h"
#include "base/checksum.h"
#include "compile/compile.h"
#include "formats/archive/archive.h"
#include "formats/file_kind.h"
#include "formats/json.h"
#include "runtime/engine.h"
#include "runtime/model_file.h"
#include "support.h"

namespace edgewise {
namespace {

std::string bytes_of(const Archive& archive) {
  std::string bytes;
  write_archive(archive, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

using namespace std::string_view_literals;

TEST(Checksum, MatchesTheStandardCheckValue) { EXPECT_EQ(crc32("123456789"), 0xcbf43926U); }

TEST(Cbor, MatchesTheExamplesOfItsStandard) {
  for (const auto& [json, cbor] : {
           std::pair{"23"sv, "\x17"sv},
           std::pair{"1000000"sv, "\x1a\x00\x0f\x42\x40"sv},
           std::pair{"-1000"sv, "\x39\x03\xe7"sv},
           std::pair{"1.1"sv, "\xfb\x3f\xf1\x99\x99\x99\x99\x99\x9a"sv},
           std::pair{"[true,null]"sv, "\x82\xf5\xf6"sv},
           std::pair{R"({"a":1,"b":[2,3]})"sv, "\xa2\x61\x61\x01\x61\x62\x82\x02\x03"sv},
       }) {
    EXPECT_EQ(to_cbor(from_json(json)), cbor);
    EXPECT_EQ(to_json(from_cbor(cbor)), json);
  }
}

TEST(Documents, DeepNestingIsRefused) {
  EXPECT_THROW(from_cbor(std::string(100000, '\x81')), Invalid);
  EXPECT_THROW(from_json(std::string(100000, '[')), Invalid);
}

TEST(Documents, FloatsSurviveJsonExactly) {
  for (const float value : {0.1F, 7.038531e-26F, 1e-45F, 3.4028235e38F, HUGE_VALF, -HUGE_VALF}) {
    EXPECT_EQ(static_cast<float>(from_json(to_json(Document::from_float(value))).number()), value);
  }
}

void mend_checksum(std::string& compiled) {
  const uint32_t checksum = crc32(std::string_view(compiled).substr(12));
  std::memcpy(&compiled[8], &checksum, sizeof checksum);
}

class Files : public testing::Test {
 protected:
  Files() {
    const ValueId x = g.conv({{{3, 2, 1, 1, 1}, {3}}}, g.feed({1, 3, 6, 6}, true), 4, true);
    const ValueId pooled = g.add(Pool{Pooling::max, {{2}, {2}}},
                                 {g.add(Unary{{UnaryFunction::silu}}, {x}, g.storage(true))});
    g.graph.outputs = {g.slice(pooled, Slice::whole(g.shape(pooled)).along(1, 1, 2))};
    description.inputs = {{"x", {1, 3, 6, 6}, "float32", Layout::nchw, Preprocessing{}}};
    description.outputs = {{"y", g.shape(g.graph.outputs[0]), "float32", {}, {}}};
    compiled = write_compiled_model({description, compile(g.graph)});
    archive = bytes_of({{format_named("onnx"), "source", {{"weights", "more"}}},
                        description,
                        {{Stage::parsed, g.graph}}});
  }

  /// The code of the error that opening gives, or the file as it would be saved again.
  static std::string reopened(std::string_view bytes) {
    try {
      if (model_file_kind(bytes, "file").kind == FileKind::archive) {
        return bytes_of(read_archive(FileBytes::in_memory(std::string(bytes)), "file"));
      }
      return write_compiled_model(read_compiled_model(bytes, "file"));
    } catch (const Error& error) {
      return error.diagnostics().front().code;
    }
  }

  RandomGraph g{1};
  Description description;
  std::string compiled;
  std::string archive;
};

TEST_F(Files, RoundTripToTheSameBytes) {
  EXPECT_EQ(reopened(compiled), compiled);
  EXPECT_EQ(reopened(archive), archive);
}

TEST_F(Files, EveryCutOffFileIsRefused) {
  for (const std::string_view file : {compiled, archive}) {
    for (size_t size = 1; size < file.size(); ++size) {
      ASSERT_EQ(reopened(file.substr(0, size)), "file-damaged"_code) << size;
    }
  }
}

TEST_F(Files, NoFlippedBitChangesAModelUnnoticed) {
  for (const std::string& file : {compiled, archive}) {
    for (size_t position = 0; position < file.size(); ++position) {
      std::string damaged = file;
      damaged[position] = static_cast<char>(damaged[position] ^ (1 << position % 8));
      const std::string result = reopened(damaged);
      // A ZIP file has fields, such as dates, that mean nothing here.
      const bool harmless = file == archive && result == archive;
      ASSERT_TRUE(harmless || result == "file-damaged"_code || result == "wrong-file-kind"_code)
          << position << " of " << file.size() << ": " << result.substr(0, 20);
    }
  }
}

TEST_F(Files, ComputedWeightsAreRefused) {
  const ValueId weights = g.graph.nodes[0].inputs[1];
  g.graph.values[weights] = {"w", Type::float32(g.shape(weights)), std::nullopt, {}, {}};
  g.graph.values[g.graph.inputs[0]].type = Type::float32({1, 3, 6, 6});
  g.graph.nodes[0].inputs[2] = g.constant(g.reals({4}));
  g.graph.inputs.push_back(weights);
  EXPECT_THROW(verify(g.graph), Invalid);
  g.graph.inputs.pop_back();
  g.graph.values[weights].constant = g.reals(g.shape(weights));
  EXPECT_NO_THROW(verify(g.graph));
}

TEST_F(Files, ANewerCompiledModelIsRefusedAsSuch) {
  compiled[12] = 100;
  mend_checksum(compiled);
  EXPECT_EQ(reopened(compiled), "file-too-new"_code);
}

TEST_F(Files, ADamagedGraphWithAMendedChecksumIsRefusedOrRuns) {
  int refused = 0;
  for (size_t position = 32; position < compiled.size(); ++position) {
    std::string damaged = compiled;
    damaged[position] = static_cast<char>(damaged[position] + g.between(1, 3));
    mend_checksum(damaged);
    try {
      const runtime::Engine engine(read_compiled_model(damaged, "file").graph);
      runtime::Context(engine, 1).run(views_of(g.feeds));
    } catch (const Error&) {
      ++refused;
    } catch (const Invalid&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, compiled.size() / 2);
}

TEST(OwnJson, ReadsWhatTheLibraryDoes) {
  const std::string text =
      "\xef\xbb\xbf"
      R"( {"a\u00e9\u4eba\ud83d\ude00\u0001\/\n\"人": [1, -2.5e-7, 1E20, 0.0001, 3.0, true, false, null, [], {}]})"
      "\r\n";
  const std::string written = to_json(from_json(text));
  EXPECT_EQ(written,
            R"({"aé人😀\u0001/\n\"人":[1,-2.5e-07,1e+20,0.0001,3.0,true,false,null,[],{}]})");
  EXPECT_EQ(to_json(from_own_json(text)), written);
  for (size_t size = 0; size < written.size(); ++size) {
    EXPECT_THROW(from_own_json(written.substr(0, size)), Invalid);
  }
  EXPECT_THROW(from_own_json(std::string(1000, '[')), Invalid);
  EXPECT_EQ(to_json(Document(std::string("\xc3(\xed\xa0\x80\xf0\x9f"))), R"("�(����")");
}

}  // namespace
}  // namespace edgewise
