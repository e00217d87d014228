#include "cli/execute.h"

int main(int argc, char** argv) {
  return edgewise::cli::run_on_terminal({{argv + 1, argv + argc}});
}
