// Names the calling thread's stack, native and Python. Each distinct stack is sent once.
#pragma once

#include <stdint.h>

// Frames further out are left out. PyTorch's stacks are about 60 deep.
enum { STACK_MAX_DEPTH = 192 };

// `scratch` spares the application's stack. Returns 0 if there is no stack or no room to send it.
uint64_t stack_capture(void *scratch[STACK_MAX_DEPTH]);
