#pragma once

#include "device/runnable_bundle.h"
#include "video/video_run.h"

namespace edgewise::board {

struct Arguments {
  std::vector<std::string> words;  ///< The verb, the model, and any sources.
  std::optional<RunDevice> device;
  VideoOptions video;
  std::vector<std::string> classes;
  std::optional<Path> then;
  std::optional<Path> output;
  int runs = 50;
  bool json = false;
  bool json_lines = false;
};

/// Null if it has answered --help or --version. Throws an Error.
std::optional<Arguments> read_arguments(std::span<char*> words);

}  // namespace edgewise::board
