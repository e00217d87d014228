#include "read_file.h"

#include <stdio.h>
#include <stdlib.h>

char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  const long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char* bytes = length >= 0 ? calloc(length + 1, 1) : NULL;
  if (!bytes || fseek(file, 0, SEEK_SET) != 0 || fread(bytes, 1, length, file) != (size_t)length) {
    perror(path);
    exit(2);
  }
  fclose(file);
  *size = length;
  return bytes;
}
