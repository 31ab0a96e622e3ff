/* Helpers for text: numbers, shell words, excerpts and letter case. */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"

typedef struct {
    char text[32];
} NumberText;

/* A short decimal form that reads back as the same double: "0.1", not "0.10000000000000001". */
NumberText number_text(double value);

/* As one word of a shell command, in quotes if it needs them. NULL if the pool runs out. */
const char *text_for_shell(const char *text, Pool *pool);

/* A user's text, made short and printable, for a message. */
typedef struct {
    char text[48];
} Excerpt;
Excerpt text_excerpt(const char *text);

/* Lines of a file, from 1. Either is 0 for no limit. */
typedef struct {
    int64_t first, last;
} LineRange;

/* Reads 7..120, 7.. or ..120. LINE_RANGE_FORM says so in a message. */
bool text_read_lines(const char *text, LineRange *lines);
#define LINE_RANGE_FORM "a rising range of lines, such as 7..120, or 7.. for all from line 7"

bool text_is_utf8(const char *text);

/* The C.UTF-8 locale, to be freed with freelocale. It is 0 on a system that lacks it, and then only
 * ASCII letters have cases. */
locale_t text_locale(void);

/* A hash that ignores letter case. */
uint64_t text_folded_hash(const char *text, locale_t locale);
