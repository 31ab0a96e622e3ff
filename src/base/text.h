/* Small facts about text. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[32];
} NumberText;

/* A short decimal form that reads back as the same double: "0.1", not "0.10000000000000001". */
NumberText number_text(double value);

bool text_is_utf8(const char *text);
