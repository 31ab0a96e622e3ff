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

bool text_is_utf8(const char *text);

/* The C.UTF-8 locale, to be freed with freelocale. It is 0 on a system that lacks it, and then only
 * ASCII letters have cases. */
locale_t text_locale(void);

/* A hash that ignores letter case. */
uint64_t text_folded_hash(const char *text, locale_t locale);
