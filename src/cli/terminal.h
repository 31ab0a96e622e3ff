/* Text for people to read, which may quote a user's file. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* The bytes of the control character that the text opens with: 1, 2 or 0 for none. */
int terminal_control_length(const char *text);

/* Replaces control characters with '?', so that the text cannot drive a terminal. */
void terminal_disarm(char *text);

/* Prints one disarmed line, in one write. */
void terminal_say(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same for each line of a text. */
void terminal_say_lines(FILE *stream, const char *text);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}
