#include "prepare/race.h"

#include <math.h>
#include <string.h>

#include "model/neighbours/near_process.h"
#include "prepare/default_centres.h"

enum {
    FEWEST_ROWS = 64, /* of the first round */
    MOST_ROWS = 1000,
};

#define CLEAR_LEAD 3.0  /* nats */
#define SCALE_LEAD 6.0  /* nats, which one of two wrong scales gains under 0.5% of the time */
#define FAR_BEHIND 10.0 /* nats, where a model's probability is under 1e-4 */

typedef struct {
    bool is_in;
    uint64_t left;                                        /* a bit for each candidate */
    Standing now[MAX_CANDIDATES], before[MAX_CANDIDATES]; /* NaN for those that did not run */
    int winner;
    double score; /* its winner's evidence, less SCALE_LEAD under a transform */
} Field;

typedef struct {
    const Race *race;
    const Candidates *candidates;
    Sample sample;
    int64_t n_table;         /* distinct rows, as far as the sample tells */
    int64_t n_now, n_before; /* rows of this round and the last, or 0 */
    bool is_last;
    Field fields[TRANSFORM_AUTO];
    Verdicts *verdicts;
} Track;

static uint64_t bit_of(int candidate) {
    return (uint64_t)1 << candidate;
}

static bool is_among(uint64_t set, int candidate) {
    return set & bit_of(candidate);
}

/* ---- One round ---- */

/* On so few rows a process needs neither centres nor neighbours. */
static bool run_heat(Track *self, Transform transform, uint64_t entrants, Error *error) {
    const Candidates *candidates = self->candidates;
    Field *field = &self->fields[transform];
    ModelEntry entries[MAX_CANDIDATES];
    PartEntry processes[MAX_CANDIDATES];
    int numbers[MAX_CANDIDATES] = {0};
    Heat heat = {self->sample, transform, .entries = entries};
    heat.sample.n_rows = self->n_now;
    for (int c = 0; c < candidates->count; c++) {
        field->before[c] = field->now[c];
        field->now[c] = (Standing){NAN, 0};
        if (!is_among(entrants, c))
            continue;
        numbers[heat.n_entries] = c;
        ModelEntry *entry = &entries[heat.n_entries++];
        *entry = candidates->entries[c];
        if (entry_is_process(entry)) {
            processes[c] = entry->parts[0];
            processes[c].sizes = processes[c].neighbours = (Sizes){0};
            entry->parts = &processes[c];
        }
    }
    Standing standings[MAX_CANDIDATES];
    const Race *race = self->race;
    HeatResult result = {.standings = standings};
    TRY(heat_run(race->referee, race->config, race->dataset, &heat, &result, error));
    for (int e = 0; e < heat.n_entries; e++)
        field->now[numbers[e]] = standings[e];
    field->winner = numbers[result.winner];
    field->score =
        standings[result.winner].log_evidence - (transform == TRANSFORM_NONE ? 0 : SCALE_LEAD);
    return true;
}

/* A scale that is behind is tried only with the cheap candidates, its own last winner and that of
 * the leading scale. Processes on neighbours meet once, in the last round, if there are several. */
static uint64_t choose_entrants(const Track *self, const Field *field, const Field *leader) {
    const Candidates *candidates = self->candidates;
    uint64_t entrants = 0, local = 0;
    for (int c = 0; c < candidates->count; c++) {
        const bool is_local = entry_is_on_neighbours(&candidates->entries[c]);
        const bool is_usual =
            field == leader || self->n_before == 0 || candidates->costs[c] == COST_SLIGHT;
        local |= is_local ? bit_of(c) : 0;
        entrants |= is_usual && !is_local ? bit_of(c) : 0;
    }
    if (field != leader)
        entrants |= bit_of(field->winner) | bit_of(leader->winner);
    else if (self->is_last && self->race->config->n_entries == 0 && __builtin_popcountll(local) > 1)
        entrants |= local;
    return entrants & ~field->left;
}

/* The nats that chance, or a model that gains with rows, may yet make up. */
static double allowance(const Track *self) {
    const double n = (double)self->n_now;
    return sqrt(n) / 2 * log2((double)self->n_table / n);
}

static bool interpolates(const Track *self, Standing standing) {
    return 2 * standing.gamma > (double)self->n_now;
}

static CovarianceForm form_of(const ModelEntry *process) {
    return (CovarianceForm)process->parts[0].forms.items[0];
}

/* Fine detail shows only where rows are dense. So on a small sample only a process ousts a process.
 * And two_scale stays to find that detail, unless the table has a process on neighbours for it. */
static bool may_see_more(const Track *self, const ModelEntry *own, const ModelEntry *rival) {
    if (!entry_is_process(own))
        return false;
    if (!entry_is_process(rival))
        return self->n_table > 4 * self->n_now;
    return form_of(own) == FORM_TWO_SCALE && form_of(rival) != FORM_TWO_SCALE &&
           self->n_now < self->n_table && self->race->dataset->train->n_rows <= USUAL_CENTRES;
}

/* No sample shows what a process on neighbours sees, so the best of those stays for the check to
 * judge. The check may yet pass over a model that interpolates, so it ousts only its like. Other
 * processes gain alike with rows, so one that is losing ground to another needs less allowance. */
static bool ousts(const Track *self, const Field *field, int rival, int own) {
    const ModelEntry *entries = self->candidates->entries;
    const double lead = field->now[rival].log_evidence - field->now[own].log_evidence;
    if (entry_is_on_neighbours(&entries[own]) || entry_is_on_neighbours(&entries[rival]))
        return entry_is_on_neighbours(&entries[own]) && entry_is_on_neighbours(&entries[rival]) &&
               lead > 0;
    if ((interpolates(self, field->now[rival]) && !interpolates(self, field->now[own])) ||
        may_see_more(self, &entries[own], &entries[rival]))
        return false;
    const bool are_processes = entry_is_process(&entries[own]) && entry_is_process(&entries[rival]);
    const double earlier = field->before[rival].log_evidence - field->before[own].log_evidence;
    const double growth = isnan(earlier) ? lead / 2 : lead - earlier;
    const double needed = allowance(self) / (are_processes && self->is_last ? 3 : 1);
    return lead > FAR_BEHIND &&
           (self->n_now == self->n_table || (self->n_before > 0 && growth > needed));
}

/* A candidate of high cost must lead all of the usual cost, once the sample can tell. */
static bool must_leave(const Track *self, const Field *field, int own) {
    const Cost *costs = self->candidates->costs;
    const bool must_lead = costs[own] == COST_HIGH && self->n_now >= TELLING_ROWS;
    for (int rival = 0; costs[own] != COST_SLIGHT && rival < self->candidates->count; rival++)
        if (ousts(self, field, rival, own) ||
            (must_lead && costs[rival] != COST_HIGH &&
             field->now[rival].log_evidence + CLEAR_LEAD > field->now[own].log_evidence))
            return true;
    return false;
}

static Transform leading_scale(const Track *self) {
    Transform best = TRANSFORM_AUTO;
    for (Transform g = 0; g < TRANSFORM_AUTO; g++)
        if (self->fields[g].is_in &&
            (best == TRANSFORM_AUTO || self->fields[g].score > self->fields[best].score))
            best = g;
    return best;
}

static int count_scales(const Track *self) {
    int count = 0;
    for (Transform g = 0; g < TRANSFORM_AUTO; g++)
        count += self->fields[g].is_in;
    return count;
}

/* gains[g] is of each scale over none, in the last round that had both. */
static bool run_round(Track *self, double *gains, Error *error) {
    Field *fields = self->fields;
    const Transform leader = leading_scale(self);
    for (int i = 0; i < TRANSFORM_AUTO; i++) {
        const Transform g = (leader + i) % TRANSFORM_AUTO;
        TRY(!fields[g].is_in ||
            run_heat(self, g, choose_entrants(self, &fields[g], &fields[leader]), error));
    }
    /* A scale that takes the lead in the last round has yet to try its whole field. */
    Field *winner = &fields[leading_scale(self)];
    if (self->is_last && winner != &fields[leader] && self->n_before > 0) {
        memcpy(winner->now, winner->before, sizeof winner->now);
        TRY(run_heat(self, leading_scale(self), choose_entrants(self, winner, winner), error));
    }
    if (fields[TRANSFORM_NONE].is_in && count_scales(self) > 1) {
        for (Transform g = TRANSFORM_NONE + 1; g < TRANSFORM_AUTO; g++)
            gains[g] = fields[g].score + SCALE_LEAD - fields[TRANSFORM_NONE].score;
        self->verdicts->gain_rows =
            self->n_now == self->n_table ? self->race->dataset->train->n_rows : self->n_now;
    }
    const double best = fields[leading_scale(self)].score;
    for (Field *field = fields; field < fields + TRANSFORM_AUTO; field++) {
        field->is_in &= !(best - field->score > FAR_BEHIND + allowance(self));
        for (int c = 0; field->is_in && c < self->candidates->count; c++)
            field->left |= must_leave(self, field, c) ? bit_of(c) : 0;
    }
    return true;
}

/* ---- All rounds ---- */

static void record_processes(const Track *self, const Field *field) {
    Verdicts *verdicts = self->verdicts;
    double best = -INFINITY;
    verdicts->last_rows = self->n_before;
    for (int c = 0, next = 0; c < self->candidates->count; c++) {
        if (!entry_may_have_centres(&self->candidates->entries[c]))
            continue;
        const Standing standing = field->now[c];
        verdicts->process_gammas[next++] =
            (uint16_t)(isnan(standing.log_evidence) ? (double)self->n_before : standing.gamma);
        if (!is_among(field->left, c) && standing.log_evidence > best) {
            best = standing.log_evidence;
            verdicts->best_process = c;
        }
    }
}

/* With one scale, a round is worth its cost only if it is on half of the rows or fewer, and is not
 * the only one. Listed models take no part. */
static bool needs_round(const Track *self) {
    const int64_t deciding = self->n_before > 0 ? self->n_now : 2 * self->n_now;
    return count_scales(self) > 1 ||
           (self->race->config->n_entries == 0 && 2 * deciding <= self->n_table);
}

static bool run_rounds(const Race *race, const Candidates *candidates, Error *error) {
    LOCAL_POOL pool = {0};
    Verdicts *verdicts = &race->dataset->verdicts;
    Track self = {race, candidates, .verdicts = verdicts};
    for (Transform g = 0; g < TRANSFORM_AUTO; g++)
        self.fields[g].is_in = race->scales & SCALE_BIT(g);
    TRY(sample_draw(race->dataset, 4 * (int64_t)MOST_ROWS, &pool, &self.sample, error));
    self.n_table = self.sample.is_whole ? self.sample.n_rows : race->dataset->train->n_rows;
    const int64_t last =
        MIN(MAX(MIN(self.n_table / 2, MOST_ROWS), TELLING_ROWS), self.sample.n_rows);
    double gains[TRANSFORM_AUTO] = {0};
    for (int halvings = MAX(ilogb((double)last / FEWEST_ROWS), 0); halvings >= 0; halvings--) {
        self.n_now = last >> halvings;
        self.is_last = halvings == 0;
        if (!needs_round(&self))
            break;
        TRY(run_round(&self, gains, error));
        self.n_before = self.n_now;
    }
    const Transform winner = leading_scale(&self);
    verdicts->transform = winner;
    if (verdicts->gain_rows > 0)
        verdicts->gain = gains[winner];
    verdicts->gain_rows *= winner != TRANSFORM_NONE;
    verdicts->left = self.fields[winner].left;
    if (self.n_before > 0)
        record_processes(&self, &self.fields[winner]);
    verdicts->race_hash = race->hash;
    return true;
}

/* ---- The job that follows ---- */

static bool note_leavers(const Grid *grid, Dataset *dataset, Error *error) {
    const char *list = "";
    int count = 0;
    for (const Model *model = grid->models; list && model < grid->models + grid->n_models; model++)
        if (is_among(dataset->verdicts.left, model->entry))
            list = pool_printf(&dataset->pool, "%s%s%s", list, count++ ? ", " : "", model->label);
    TRY(succeeded(pool_status(&dataset->pool), error));
    return count == 0 ||
           ADD_NOTE(dataset, error, "%d model%s fell behind in the race, and left: %s.", count,
                    count == 1 ? "" : "s", list);
}

/* The replicates are those that the usual costs allow, so that they are known before the race. */
static bool describe_field(const Race *race, const Candidates *candidates, Error *error) {
    Config *config = race->config;
    Config all = *config;
    all.entries = (ModelEntry *)candidates->entries;
    all.n_entries = candidates->count;
    Grid grid;
    TRY(grid_create(&all, race->dataset, &grid, error));
    const bool ok = note_leavers(&grid, race->dataset, error);
    int n_usual = 0;
    for (int m = 0; m < grid.n_models; m++)
        if (candidates->costs[grid.models[m].entry] != COST_HIGH)
            grid.models[n_usual++] = grid.models[m];
    grid.n_models = n_usual;
    if (config->replicates == AUTO)
        config->replicates = default_replicates(&grid, race->dataset);
    grid_free(&grid);
    return ok;
}

static bool enter_survivors(const Race *race, const Candidates *candidates, Error *error) {
    Config *config = race->config;
    const Verdicts *verdicts = &race->dataset->verdicts;
    TRY(describe_field(race, candidates, error));
    default_centres_allot(candidates, race->dataset, verdicts->race_hash == race->hash);
    if (race->dataset->train->n_rows > MAX_NEIGHBOUR_ROWS)
        TRY(ADD_NOTE(race->dataset, error,
                     "No gp on neighbours was tried, since it takes at most %d rows.",
                     MAX_NEIGHBOUR_ROWS));
    config->entries = POOL_NEW(&config->pool, ModelEntry, candidates->count);
    TRY(succeeded(pool_status(&config->pool), error));
    for (int c = 0; c < candidates->count; c++)
        if (!is_among(verdicts->left, c))
            config->entries[config->n_entries++] = candidates->entries[c];
    return true;
}

bool race_run(const Race *race, Error *error) {
    Config *config = race->config;
    Verdicts *verdicts = &race->dataset->verdicts;
    const bool chooses_models = config->n_entries == 0,
               is_known = verdicts->race_hash == race->hash;
    const bool runs =
        race->referee && !is_known && (chooses_models || __builtin_popcount(race->scales) > 1);
    if (!is_known) {
        verdicts->race_hash = verdicts->left = 0;
        verdicts->transform = __builtin_ctz(race->scales);
        verdicts->gain_rows = verdicts->last_rows = verdicts->best_process = 0;
        verdicts->gain = verdicts->transform == TRANSFORM_NONE ? 0 : NAN;
    }
    Candidates candidates;
    TRY(!(runs || chooses_models) || default_candidates(config, race->dataset, &candidates, error));
    TRY(!runs || run_rounds(race, &candidates, error));
    config->data.transform = (Transform)verdicts->transform;
    return !chooses_models || enter_survivors(race, &candidates, error);
}
