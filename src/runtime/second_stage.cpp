#include "runtime/second_stage.h"

#include "decode/crop.h"
#include "runtime/results.h"

namespace edgewise {

SecondStage::SecondStage(const Description& first, const Program& program) : program_(program) {
  if (!finds_objects(first.decoders)) {
    throw Error("usage"_code,
                "--then needs boxes, and the first model is not a recognised detector",
                "give the detector first; one for text needs --task text-boxes");
  }
  require_one_image(first);
  const Description& own = program.model().description;
  if (!takes_one_image(own) || own.has_state()) {
    throw Error("recipe-unknown"_code,
                "the second model does not say how one image is prepared for it",
                "convert it with a batch of 1 and with --color, --mean, --std and --resize, and "
                "give --then its model.ewm");
  }
}

CropResult SecondStage::read(const Frame& frame, const Detection& found) const {
  std::unique_ptr<Session> session;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!session) session = std::make_unique<Session>(program_, 1);
  const Description& model = program_.model().description;
  const Image crop = crop_of(frame, found, model.inputs[0], reads_text(model.decoders));
  CropResult result{session->predict(Frame(crop), {}), {}, {}};
  put_findings(result.entry, result.findings, model);
  if (result.findings.embedding.empty()) result.caption = caption_of(result.findings, model);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(session));
  return result;
}

void SecondStage::read_crops(const Frame& frame, std::span<Detection> detections,
                             ThreadPool* pool) const {
  const auto read_one = [&](int64_t index, int /*thread*/) {
    detections[index].then = std::make_shared<const CropResult>(read(frame, detections[index]));
  };
  if (pool != nullptr) return pool->for_each(std::ssize(detections), read_one);
  for (int64_t index = 0; index < std::ssize(detections); ++index) read_one(index, 0);
}

}  // namespace edgewise
