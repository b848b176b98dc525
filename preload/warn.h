// One-line messages on stderr that cannot hurt the application.
#pragma once

#include <stdbool.h>

// Remembers which file stderr is. If descriptor 2 later becomes another, nothing is written to it.
void warn_init(void);
bool stderr_is_ours(void);

__attribute__((format(printf, 1, 2))) void warn(const char *format, ...);

// For the writer thread, which has no stderr: the message waits for warn_deliver.
__attribute__((format(printf, 1, 2))) void warn_later(const char *format, ...);
void warn_deliver(void);
