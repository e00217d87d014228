// Preloaded into the program, this calls its `main` in a new child for each request, so that its
// libraries are loaded once. fork_server.py has the other end.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Main(int, char**, char**);

/// `size` bytes follow: the working folder and `count` words, each ended by a zero.
typedef struct {
  int size, count;
} Request;

static Main* programs_main;
static bool one_thread;

/// Only the default number of threads follows this. Those that a flag asks for still run at once.
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* set) {
  if (!one_thread) {
    int (*real)(pid_t, size_t, cpu_set_t*) = dlsym(RTLD_NEXT, "sched_getaffinity");
    return real(pid, size, set);
  }
  CPU_ZERO_S(size, set);
  CPU_SET_S(0, size, set);
  return 0;
}

static char text[1 << 21];
static char* words[1 << 16];

static int run(Request request) {
  if (chdir(text) != 0) abort();
  char* word = text;
  for (int i = 0; i < request.count; ++i) words[i] = word += strlen(word) + 1;
  return programs_main(request.count, words, environ);
}

/// Its arguments are the socket's descriptor, and 1 if commands are to see a single processor.
static int serve(int count, char** arguments, char** environment) {
  (void)environment;
  unsetenv("LD_PRELOAD");
  unsetenv("LD_BIND_NOW");
  if (count != 3) return 1;
  const int channel = (int)strtol(arguments[1], NULL, 10);
  one_thread = strcmp(arguments[2], "1") == 0;
  // Memory that goes back to the system would have to be faulted in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  Request request;
  while (recv(channel, &request, sizeof request, MSG_WAITALL) == sizeof request) {
    if (request.size > (int)sizeof text || request.count >= (int)(sizeof words / sizeof *words)) {
      return 1;
    }
    if (recv(channel, text, request.size, MSG_WAITALL) != request.size) return 1;
    const pid_t child = fork();
    if (child == 0) {
      close(channel);
      return run(request);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) return 1;
    if (write(channel, &status, sizeof status) != sizeof status) return 1;
  }
  return 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): it replaces glibc's.
int __libc_start_main(Main* given, int count, char** arguments, void* init, void* fini,
                      void* loader_fini, void* stack_end) {
  int (*real)(Main*, int, char**, void*, void*, void*, void*) =
      dlsym(RTLD_NEXT, "__libc_start_main");
  programs_main = given;
  return real(serve, count, arguments, init, fini, loader_fini, stack_end);
}
