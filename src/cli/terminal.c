#include "cli/terminal.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int terminal_control_length(const char *text) {
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0) /* U+0080 to U+009F */
        return 2;
    return byte[0] < ' ' || byte[0] == 0x7f;
}

void terminal_disarm(char *text) {
    for (; *text; text++)
        memset(text, '?', (size_t)terminal_control_length(text));
}

void terminal_say(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *line = NULL;
    if (vasprintf(&line, format, arguments) >= 0) {
        terminal_disarm(line);
        fprintf(stream, "%s\n", line);
        free(line);
    }
    va_end(arguments);
}

void terminal_say_lines(FILE *stream, const char *text) {
    while (*text) {
        const size_t length = strcspn(text, "\n");
        terminal_say(stream, "%.*s", (int)length, text);
        text += length + (text[length] != '\0');
    }
}
