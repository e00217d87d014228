#include <iostream>

#include "runtime/engine.h"
#include "runtime/model_file.h"
#include "tensor/npy.h"

// run_model MODEL.ewm INPUT.npy…: names the kernels on one line, and then writes the outputs'
// bytes. It needs only the runtime, so it can be built for a board.

int main(int count, char** words) try {
  using namespace edgewise;
  require(count > 2, "give a compiled model and its inputs");
  const runtime::Engine engine(read_compiled_model(read_file(words[1]), words[1]).graph);
  std::vector<Tensor> inputs;
  for (int i = 2; i < count; ++i) inputs.push_back(from_npy(read_file(words[i])));
  runtime::Context context(engine, 2);
  context.run(views_of(inputs));
  std::cout << engine.kernels().name << '\n';
  for (const ValueId id : engine.graph().outputs) std::cout << Tensor(context.result(id)).bytes();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
