#include "io/table/levels.h"

#include <math.h>
#include <strings.h>

#include "base/grow.h"
#include "io/table/text/cell.h"

typedef struct LevelSlot {
    uint64_t hash; /* in any letter case; 0 in a free slot */
    int code;
} LevelSlot;

static LevelSlot *find_slot(LevelSlot *slots, int64_t n_slots, uint64_t hash) {
    uint64_t at = (hash ^ hash >> 32) % n_slots;
    while (slots[at].hash != 0 && slots[at].hash != hash)
        at = (at + 1) % n_slots;
    return &slots[at];
}

static bool make_room(Levels *levels, Error *error) {
    TRY(GROW(levels->names.items, levels->capacity, levels->names.count + 1, error));
    if (levels->n_slots >= 2 * levels->capacity)
        return true;
    const int64_t n_slots = 4 * levels->capacity;
    LevelSlot *slots = calloc(n_slots, sizeof *slots);
    if (!slots)
        return succeeded(MARLIK_NO_MEMORY, error);
    for (int64_t i = 0; i < levels->n_slots; i++)
        if (levels->slots[i].hash)
            *find_slot(slots, n_slots, levels->slots[i].hash) = levels->slots[i];
    free(levels->slots);
    levels->slots = slots;
    levels->n_slots = n_slots;
    return true;
}

bool levels_code(Levels *levels, const char *text, locale_t locale, double *code, Error *error) {
    const double number = cell_read(text).value;
    NumberText spelled;
    if (fabs(number) < 1e15) { /* a longer one may be a label that a double would round */
        spelled = number_text(number + 0.0);
        text = spelled.text;
    }
    TRY(make_room(levels, error));
    const uint64_t folded = text_folded_hash(text, locale), hash = folded ? folded : 1;
    LevelSlot *slot = find_slot(levels->slots, levels->n_slots, hash);
    if (slot->hash == 0 && levels->names.count >= levels->most) {
        levels->overflowed = true;
        *code = levels->most;
        return true;
    }
    if (slot->hash == 0) {
        *slot = (LevelSlot){hash, levels->names.count};
        levels->names.items[levels->names.count++] = pool_printf(&levels->pool, "%s", text);
    } else if (!levels->variant && strcmp(levels->names.items[slot->code], text) != 0) {
        levels->variant = pool_printf(&levels->pool, "%s", text);
        levels->variant_of = slot->code;
    }
    *code = slot->code;
    return succeeded(pool_status(&levels->pool), error);
}

void levels_free(Levels *levels) {
    free((void *)levels->names.items);
    free(levels->slots);
    pool_release(&levels->pool);
    *levels = (Levels){0};
}

int levels_compare(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const double x = cell_read(a).value, y = cell_read(b).value;
    if (isnan(x) != isnan(y))
        return isnan(x) ? 1 : -1;
    return x < y ? -1 : x > y ? 1 : strcasecmp(a, b);
}
