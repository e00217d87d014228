#include "board/arguments.h"

#include <getopt.h>
#include <iostream>

#include "base/version.h"
#include "capi/operators.h"

namespace edgewise::board {
namespace {

constexpr std::string_view usage = R"(Runs a bundle or a .ewm on a board.

  edgewise-rt run MODEL SOURCE...   on images, videos, cameras, streams' URLs, or - for standard input
  edgewise-rt bench MODEL           measures latency and frames a second
  edgewise-rt verify BUNDLE         tests whether the chip computes what it should

  --device npu|cpu      where a bundle's NPU segments run (the NPU, if this machine has one)
  --threads N           (all fast cores)
  --plugin FILE.so      defines custom operators
For run:
  --jsonl               print one JSON object for each frame
  --track               follow objects from frame to frame, and number them
  --classes A[,B...]    keep only these, by name or number
  --then MODEL          run a second model on the crop of each detection
  --score-threshold X, --iou-threshold X, --max-detections N
  --frame-size WxH      what a camera is asked for
  --input-type FORMAT   with that size, standard input has such raw frames, as nv12
  -o, --output DIR      write an annotated video here
For bench and verify:
  --json                print one JSON object, also on failure
  --runs N              timed runs (50)
)";

int32_t count_in(std::string_view text) {
  const std::optional<int64_t> number = parse_integer(text);
  require(number >= 1 && number <= INT32_MAX, "takes a whole number from 1 on");
  return static_cast<int32_t>(*number);
}

float share_in(std::string_view text) {
  const std::optional<float> number = parse_float(text);
  require(number >= 0 && number <= 1, "takes a number from 0 to 1");
  return *number;
}

template <class Enum>
Enum choice_in(std::string_view text) {
  require(enum_named<Enum>(text).has_value(), "takes one of ", join(names(Enum{})));
  return *enum_named<Enum>(text);
}

void apply(int flag, std::string_view value, Arguments& arguments) {
  DecodeOptions& decode = arguments.video.decode;
  SourceHints& hints = arguments.video.hints;
  switch (flag) {
    case 'c': arguments.classes.emplace_back(value); break;
    case 'd': arguments.device = choice_in<RunDevice>(value); break;
    case 'f': hints.raw = Camera{choice_in<PixelFormat>(value)}; break;
    case 'i': decode.iou_threshold = share_in(value); break;
    case 'j': arguments.json = true; break;
    case 'k': arguments.video.tracks = true; break;
    case 'l': arguments.json_lines = true; break;
    case 'm': decode.classes = decode.max_detections.emplace(count_in(value)); break;
    case 'n': arguments.then = value; break;
    case 'o': arguments.output = value; break;
    case 'p': capi::load_plugin(value); break;
    case 'r': arguments.runs = count_in(value); break;
    case 's': decode.score_threshold = share_in(value); break;
    case 't': arguments.video.threads = std::min(count_in(value), 1024); break;
    default:
      const std::vector<std::string_view> sides = split(value, 'x');
      require(sides.size() == 2, "takes WxH");
      hints.size = {count_in(sides[0]), count_in(sides[1])};
  }
}

void check_words(Arguments& arguments) {
  const std::vector<std::string>& words = arguments.words;
  require(!words.empty() && contains(std::array{"run", "bench", "verify"}, words[0]),
          "the commands are run, bench and verify");
  const bool runs = words[0] == "run";
  require(runs ? words.size() > 2 : words.size() == 2, "`", words[0], "` takes a model",
          runs ? " and a source" : ", and nothing else");
  require(!(runs ? arguments.json : arguments.json_lines), "`", words[0], "` has only ",
          runs ? "--jsonl" : "--json");
  auto& [size, raw, is_busy] = arguments.video.hints;
  require(!raw || size, "--input-type needs --frame-size");
  if (raw) raw = raw->sized(size->width, size->height);
}

}  // namespace

std::optional<Arguments> read_arguments(std::span<char*> words) try {
  constexpr std::array<option, 18> flags{{{"classes", 1, nullptr, 'c'},
                                          {"device", 1, nullptr, 'd'},
                                          {"frame-size", 1, nullptr, 'z'},
                                          {"help", 0, nullptr, 'h'},
                                          {"input-type", 1, nullptr, 'f'},
                                          {"iou-threshold", 1, nullptr, 'i'},
                                          {"json", 0, nullptr, 'j'},
                                          {"jsonl", 0, nullptr, 'l'},
                                          {"max-detections", 1, nullptr, 'm'},
                                          {"output", 1, nullptr, 'o'},
                                          {"plugin", 1, nullptr, 'p'},
                                          {"runs", 1, nullptr, 'r'},
                                          {"score-threshold", 1, nullptr, 's'},
                                          {"then", 1, nullptr, 'n'},
                                          {"threads", 1, nullptr, 't'},
                                          {"track", 0, nullptr, 'k'},
                                          {"version", 0, nullptr, 'v'}}};
  Arguments arguments;
  arguments.video.threads = available_threads();
  const int count = static_cast<int>(words.size());
  for (int flag = 0;
       (flag = getopt_long(count, words.data(), ":ho:", flags.data(), nullptr)) != -1;) {
    require(flag != '?' && flag != ':', "`", words[optind - 1],
            flag == ':' ? "` needs a value" : "` is not expected here");
    if (flag == 'h' || flag == 'v') {
      std::cout << (flag == 'h' ? cat(usage) : cat(program_version(), "\n"));
      return std::nullopt;
    }
    try {
      apply(flag, optarg != nullptr ? optarg : "", arguments);
    } catch (const Invalid& cause) {
      reject("--", std::ranges::find(flags, flag, &option::val)->name, " ", cause.what(), ", not `",
             optarg, "`");
    }
  }
  arguments.words.assign(words.begin() + optind, words.end());
  check_words(arguments);
  return arguments;
} catch (const Invalid& cause) {
  throw Error("usage"_code, cause.what(), "see `edgewise-rt --help`");
}

}  // namespace edgewise::board
