// Keeps fork away from a thread that is walking the loaded libraries. The child would inherit the
// loader's lock as taken, and hang in its first dlopen or C++ exception.
#pragma once

// These do not nest, and write nothing that other threads use, unless there are very many.
void fork_gate_enter(void);
void fork_gate_leave(void);

// The three handlers of pthread_atfork.
void fork_gate_close(void);
void fork_gate_open(void);
void fork_gate_reset(void);
