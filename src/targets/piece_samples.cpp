#include "targets/piece_samples.h"

#include "compile/compile.h"
#include "runtime/engine.h"

namespace edgewise {

PieceSamples::PieceSamples(const Chain& chain, const SampleSet& samples, int threads)
    : feed_(chain.feed), samples_(samples), threads_(threads) {
  const auto is_fed = [](const Piece& piece) { return piece.first_feed.has_value(); };
  if (std::ranges::count_if(chain.pieces, is_fed) < 2) return;
  spool_.emplace();
  run([&](size_t index, std::span<const Tensor> tensors) {
    for (const Tensor& tensor : tensors) {
      spool_->append(tensor.bytes());
      if (index > 0) continue;
      types_.push_back(tensor.type());
      starts_.push_back(spool_->bytes().size());
    }
  });
}

void PieceSamples::run(FunctionRef<void(size_t, std::span<const Tensor>)> visit) const {
  const runtime::Engine engine(compile(feed_));
  runtime::Context context(engine, threads_);
  for (size_t index = 0; index < samples_.size(); ++index) {
    const Sample sample = samples_.load(index);
    const std::vector<ConstView> inputs = views_of(sample.inputs);
    context.run(inputs);
    std::vector<Tensor> tensors;
    for (const ValueId id : engine.graph().outputs) tensors.emplace_back(context.result(id));
    visit(index, tensors);
  }
}

void PieceSamples::for_each(const Piece& piece,
                            FunctionRef<void(size_t, std::span<const Tensor>)> visit) const {
  if (!spool_) return run(visit);
  for (size_t index = 0; index < samples_.size(); ++index) {
    const FileBytes sample = spool_->bytes().part(static_cast<int64_t>(index) * starts_.back());
    std::vector<Tensor> tensors;
    for (size_t at = piece.first_feed.value(); tensors.size() < piece.model.graph.inputs.size();
         ++at) {
      Tensor& tensor = tensors.emplace_back(types_[at]);
      sample.part(starts_[at], types_[at].bytes()).copy_to(tensor.mutable_view().as<char>());
    }
    visit(index, tensors);
  }
}

}  // namespace edgewise
