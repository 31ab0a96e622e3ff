#include "model/neighbours/sites.h"

#include <float.h>
#include <string.h>

Sites sites_new(Pool *pool, int max_rows) {
    const int room = MIN(MAX(max_rows, 1), MAX_SITES);
    return (Sites){0, room, POOL_NEW(pool, Site, room), POOL_NEW(pool, int, 2 * (int64_t)room)};
}

/* Adding 0 makes -0 the same as 0. */
static double input_of(const RowView *rows, int input, int row) {
    return row_view_column(rows, input)[row * rows->row_step] + 0.0;
}

static bool have_same_inputs(const RowView *rows, int first, int second) {
    for (int d = 0; d < rows->n_inputs; d++)
        if (input_of(rows, d, first) != input_of(rows, d, second))
            return false;
    return true;
}

/* That of the row's site, or the empty one where it belongs. */
static int *slot_of(const Sites *self, const RowView *rows, int row) {
    const uint64_t n_slots = 2 * (uint64_t)self->room;
    uint64_t hash = 0;
    for (int d = 0; d < rows->n_inputs; d++) {
        const double value = input_of(rows, d, row);
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        hash ^= bits;
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    }
    uint64_t at = (hash >> 32) * n_slots >> 32;
    while (self->slots[at] && !have_same_inputs(rows, self->sites[self->slots[at] - 1].row, row))
        at = (at + 1) % n_slots;
    return &self->slots[at];
}

static void add_row(Site *site, const RowView *rows, int row) {
    const Site one = row_view_site(rows, row);
    const double change = one.target - site->target, weight = site->weight + one.weight;
    site->scatter += square(change) * one.weight * (site->weight / weight);
    site->target += change * (one.weight / weight);
    site->weight = weight;
    site->log_weights += one.log_weights;
    site->count++;
}

void sites_gather(Sites *self, const RowView *rows) {
    int count = 0, n_present = 0;
    self->count = 0;
    memset(self->slots, 0, sizeof(int) * 2 * self->room);
    for (int row = 0; row < rows->n_rows; row++) {
        if (rows->counts && rows->counts[row] == 0)
            continue;
        n_present++;
        int *slot = slot_of(self, rows, row);
        if (*slot) {
            add_row(&self->sites[*slot - 1], rows, row);
        } else if (count < self->room) {
            self->sites[count] = row_view_site(rows, row);
            *slot = ++count;
        } else {
            return;
        }
    }
    self->count = count < n_present ? count : 0;
}

RowView sites_view(const Sites *self, const RowView *rows) {
    RowView view = *rows;
    if (self->count > 0) {
        view.n_rows = self->count;
        view.counts = NULL;
        view.sites = self->sites;
    }
    return view;
}

int sites_find(const Sites *self, const RowView *rows, int row) {
    return *slot_of(self, rows, row) - 1;
}

void site_remove_row(Site *site, const RowView *rows, int row) {
    const double weight = row_view_weight(rows, row);
    site->count--;
    site->weight = fmax(site->weight - weight, DBL_EPSILON * site->weight);
    site->target += (site->target - row_view_target(rows, row)) * weight / site->weight;
}
