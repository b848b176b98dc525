// Asks the kernel whether memory can be read, with no signal handler and no descriptor.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// No system has smaller pages.
enum { PAGE_BYTES = 4096 };

// This changes errno.
bool memory_is_readable(uint64_t address, uint64_t size_bytes);
