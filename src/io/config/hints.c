/* What to suggest in place of a word that is not known. */
#include "io/config/keys.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

enum { MAX_WORD = 32 };

/* Edits that turn one word into the other, where a swap of neighbours is one and case is none. */
static int edit_distance(const char *a, const char *b) {
    const int n = (int)strnlen(a, MAX_WORD), m = (int)strnlen(b, MAX_WORD);
    int edits[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
    for (int i = 0; i <= n; i++)
        for (int j = 0; j <= m; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            const bool differ = tolower((unsigned char)a[i - 1]) != b[j - 1];
            int best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    return edits[n][m];
}

const char *words_nearest(const Words *words, const char *typed) {
    const char *nearest = NULL;
    int fewest = MAX_WORD + 1;
    const size_t length = strlen(typed);
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const int edits = edit_distance(typed, word);
        const bool overlap =
            MIN(length, strlen(word)) >= 3 && (strcasestr(word, typed) || strcasestr(typed, word));
        if (edits < fewest && (overlap || edits <= ((int)strlen(word) + 1) / 3)) {
            nearest = word;
            fewest = edits;
        }
    }
    return nearest;
}

const char *words_join(const Words *words, const char *last_joint, char text[HINT_SIZE]) {
    text[0] = '\0';
    for (int i = 0; i < words->count; i++) {
        const size_t used = strlen(text);
        const char *joint = i == 0 ? "" : i == words->count - 1 ? last_joint : ", ";
        (void)snprintf(text + used, HINT_SIZE - used, "%s%s", joint, words->items[i]);
    }
    return text;
}
