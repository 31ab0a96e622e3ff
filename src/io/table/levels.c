#include "io/table/levels.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#include "base/grow.h"
#include "base/numbers.h"
#include "io/table/text/cell.h"

typedef struct LevelSlot {
    uint64_t hash; /* of a spelling or of a family; 0 in a free slot */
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
    TRY(GROW(levels->spellings, levels->spellings_capacity, levels->names.count + 1, error));
    if (levels->n_slots >= 3 * levels->capacity) /* a level takes up to two */
        return true;
    const int64_t n_slots = 5 * levels->capacity;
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

static uint64_t spelling_hash(const char *text, size_t length) {
    return XXH3_64bits(text, length) | 1;
}

NumberText levels_name_of_number(double number) {
    if (number == floor(number))
        return number_text(number);
    NumberText typed;
    (void)snprintf(typed.text, sizeof typed.text, "%.*g", FLT_DIG, number);
    const double meant = cell_read(typed.text).value;
    return number_text((float)meant == number ? meant : number);
}

static uint64_t family_hash(const char *text, locale_t locale) {
    const double number = cell_read(text).value;
    const bool is_exact = fabs(number) < 1e15; /* a longer one may be a label that would round */
    const NumberText name = is_exact ? levels_name_of_number(number + 0.0) : (NumberText){""};
    return text_folded_hash(is_exact ? name.text : text, locale) << 2 | 2;
}

/* The code that has this hash, or -1. */
static int look_up(const Levels *levels, uint64_t hash) {
    const LevelSlot *slot = levels->slots ? find_slot(levels->slots, levels->n_slots, hash) : NULL;
    return slot && slot->hash ? slot->code : -1;
}

static bool add(Levels *levels, const char *text, size_t length, uint64_t family, bool is_declared,
                double *code, Error *error) {
    const int own = levels->names.count;
    *code = MIN(own, levels->most);
    levels->overflowed |= own >= levels->most;
    if (own >= levels->most)
        return true;
    TRY(make_room(levels, error));
    const uint64_t hash = spelling_hash(text, length);
    *find_slot(levels->slots, levels->n_slots, hash) = (LevelSlot){hash, own};
    LevelSlot *first = find_slot(levels->slots, levels->n_slots, family);
    if (first->hash == 0) {
        *first = (LevelSlot){family, own};
        levels->n_families++;
    }
    levels->spellings[own] = (Spelling){first->code, is_declared, false};
    levels->spellings[first->code].has_rival |= is_declared && first->code != own;
    levels->names.items[levels->names.count++] =
        pool_printf(&levels->pool, "%.*s", (int)length, text);
    return succeeded(pool_status(&levels->pool), error);
}

bool levels_declare(Levels *levels, const char *name, locale_t locale, double *code, Error *error) {
    *code = look_up(levels, spelling_hash(name, strlen(name)));
    return *code >= 0 ||
           add(levels, name, strlen(name), family_hash(name, locale), true, code, error);
}

/* Without the ".0" of a whole number. */
static size_t plain_length(const char *text, Cell cell) {
    const char *mark = cell.mark ? strchr(text, cell.mark) : NULL;
    const bool is_whole = mark && mark > text && !mark[1 + strspn(mark + 1, "0")];
    return is_whole ? (size_t)(mark - text) : strlen(text);
}

bool levels_code(Levels *levels, const char *text, locale_t locale, double *code, Error *error) {
    *code = look_up(levels, spelling_hash(text, strlen(text)));
    if (*code >= 0)
        return true;
    const Cell cell = cell_read(text);
    const size_t length = plain_length(text, cell);
    const bool is_missing = cell.kind == CELL_EMPTY || cell.kind == CELL_MISSING;
    *code = is_missing ? NAN : (double)look_up(levels, spelling_hash(text, length));
    if (*code != -1)
        return true;
    const uint64_t family = family_hash(text, locale);
    const int first = look_up(levels, family);
    *code = first;
    return (first >= 0 && levels->spellings[first].is_declared &&
            !levels->spellings[first].has_rival) ||
           add(levels, text, length, family, false, code, error);
}

/* A few rows are a slip if the commonest spelling has about twice as many; any number, if it has
 * ten times as many. */
static bool is_rare(int64_t n_rows, int64_t n_commonest) {
    enum { FEW = 4 };
    return 10 * n_rows <= n_commonest || (n_rows <= FEW && 2 * n_rows <= n_commonest + 1);
}

bool levels_join(const Levels *levels, const int64_t *n_rows, int *joined, Error *error) {
    LOCAL_POOL pool = {0};
    const int count = levels->names.count;
    struct {
        int commonest;
        bool is_split;
    } *families = pool_take(&pool, count, sizeof *families); /* by their first codes */
    TRY(succeeded(pool_status(&pool), error));
    for (int code = 0; code < count; code++) {
        const int first = levels->spellings[code].first;
        int *best = &families[first].commonest;
        if (code == first || n_rows[code] > n_rows[*best] ||
            (n_rows[code] == n_rows[*best] &&
             strcmp(levels->names.items[code], levels->names.items[*best]) < 0))
            *best = code;
    }
    for (int code = 0; code < count; code++) {
        const int first = levels->spellings[code].first, best = families[first].commonest;
        families[first].is_split |= code != best && (levels->spellings[code].is_declared ||
                                                     !is_rare(n_rows[code], n_rows[best]));
    }
    for (int code = 0; code < count; code++) {
        const int first = levels->spellings[code].first;
        joined[code] = families[first].is_split ? code : families[first].commonest;
    }
    return true;
}

void levels_free(Levels *levels) {
    free((void *)levels->names.items);
    free(levels->spellings);
    free(levels->slots);
    pool_release(&levels->pool);
    *levels = (Levels){0};
}

int levels_compare(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const double x = cell_read(a).value, y = cell_read(b).value;
    if (isnan(x) != isnan(y))
        return isnan(x) ? 1 : -1;
    const int order = x < y ? -1 : x > y ? 1 : strcasecmp(a, b);
    return order ? order : strcmp(a, b);
}
