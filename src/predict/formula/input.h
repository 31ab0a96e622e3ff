#pragma once

#include <stdbool.h>

/* What stands for one input in an expression. */
typedef struct {
    /* An identifier or, for a category, one for each level's indicator. NULL for a category whose
     * level is always a new one. */
    const char **names;
    bool *are_used; /* [as many] set for those that the expression has */
} FormulaInput;
