#include "trace/utf8.h"

#include <stddef.h>
#include <stdint.h>

// The C library decodes only in the process's locale, which belongs to the application.
static size_t sequence_length(const unsigned char *bytes) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    return length;
}

char *utf8_repair(char *text) {
    for (char *at = text; *at;) {
        size_t length = sequence_length((const unsigned char *)at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return text;
}
