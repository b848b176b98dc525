// Names come from the traced program as arbitrary bytes, and leave gapprof as valid UTF-8.
#pragma once

// Replaces each byte that is not part of a valid sequence with '?', and returns `text`.
char *utf8_repair(char *text);
