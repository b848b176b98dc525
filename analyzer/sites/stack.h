// Tells the user's frames in a stack from everyone else's.
#pragma once

#include "analyzer/sites/origin.h"

// What the stack's calls were, which helps where its names do not.
struct stack_use {
    const char *api_name; // NULL if no call has this stack
    const char *kernel;   // one that they launched, or NULL
    int64_t calls;
};

// Sets the stack's user frame, library function and dialect. Returns the user's frames above that
// one, innermost first, as an stb_ds array.
struct frame *stack_interpret(struct stack *stack, const struct stack_use *use,
                              struct origins *origins, struct arena *arena);

// The dialect of a call that no library made.
enum dialect dialect_of_api(const char *api_name);
