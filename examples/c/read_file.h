#pragma once

#include <stddef.h>

/* The file's bytes and a zero after them. It ends the program if there are none. */
char* read_file(const char* path, size_t* size);
