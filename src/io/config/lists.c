/* Lists of names, numbers and sizes. */
#include "io/config/keys.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static Given item_of(Given given, const Node *item) {
    return (Given){given.key, item, given.name};
}

/* The key's `min` is the fewest names that it takes. */
static bool read_names(const ConfigReader *reader, Given given, void *field) {
    Names *names = field;
    if (count_items(given.node) < given.key->min)
        return refuse_value(reader, given, "a list of columns");
    TRY((names->items = reader_take(reader, count_items(given.node), sizeof *names->items)));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item))
        TRY(type_name.read(reader, item_of(given, item), &names->items[names->count++]));
    return true;
}

static void write_names(YamlWriter *writer, Held held) {
    const Names *names = held.field;
    writer_open(writer, NODE_LIST, true);
    for (int i = 0; i < names->count; i++)
        writer_text(writer, names->items[i]);
    writer_close(writer, NODE_LIST);
}

const KeyType type_names = {read_names, write_names, FIELD(Names, count)};

static bool read_numbers(const ConfigReader *reader, Given given, void *field) {
    Numbers *numbers = field;
    if (count_items(given.node) == 0)
        return refuse_value(reader, given, "a number or a list of numbers");
    TRY((numbers->items = reader_take(reader, count_items(given.node), sizeof(double))));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item))
        TRY(read_number(reader, item_of(given, item), &numbers->items[numbers->count++]));
    return true;
}

static void write_doubles(YamlWriter *writer, Held held, const double *values, int count) {
    if (count > 1)
        writer_open(writer, NODE_LIST, true);
    for (int i = 0; i < count; i++)
        write_double(writer, (Held){held.key, &values[i], held.view});
    if (count > 1)
        writer_close(writer, NODE_LIST);
}

void write_numbers(YamlWriter *writer, Held held) {
    const Numbers *numbers = held.field;
    write_doubles(writer, held, numbers->items, numbers->count);
}

const KeyType type_numbers = {read_numbers, write_numbers, FIELD(Numbers, count)};

static bool read_interval(const ConfigReader *reader, Given given, void *field) {
    double *ends = field;
    const Node *node = given.node;
    if (node->kind != NODE_LIST || node->count != 2)
        return BAD_NODE(node, reader->error, "%s must be two numbers, as in [-5, 5]", given.name);
    TRY(read_number(reader, item_of(given, node->first), &ends[0]));
    TRY(read_number(reader, item_of(given, node->first->next), &ends[1]));
    return ends[0] < ends[1] ||
           BAD_NODE(node, reader->error, "%s must go from a smaller number to a larger one",
                    given.name);
}

static void write_interval(YamlWriter *writer, Held held) {
    write_doubles(writer, held, held.field, 2);
}

const KeyType type_interval = {read_interval, write_interval, .size = 0};

static bool is_word(const Node *node, const char *word) {
    return node->kind == NODE_TEXT && strcasecmp(node->text, word) == 0;
}

static bool read_bounds(const ConfigReader *reader, Given given, void *field) {
    Bounds *bounds = field;
    const Node *node = given.node;
    *bounds = is_word(node, "auto") ? AUTO_BOUNDS : (Bounds){0, 0};
    if (is_word(node, "auto") || is_word(node, "none"))
        return true;
    if (node->kind != NODE_LIST || node->count != 2)
        return refuse_value(reader, given, "auto, none, or two ends, as in [0, 100] or [0, null]");
    const Node *first = node->first, *second = first->next;
    double low = -INFINITY, high = INFINITY;
    TRY(node_is_null(first) || read_number(reader, item_of(given, first), &low));
    TRY(node_is_null(second) || read_number(reader, item_of(given, second), &high));
    *bounds = bounds_between(low, high);
    return low < high || BAD_NODE(node, reader->error,
                                  "%s must go from a smaller number to a larger one", given.name);
}

static void write_end(YamlWriter *writer, double end) {
    if (isinf(end))
        writer_word(writer, "null");
    else
        writer_number(writer, end);
}

static void write_bounds(YamlWriter *writer, Held held) {
    const Bounds bounds = *(const Bounds *)held.field;
    if (!(bounds.low < bounds.high)) {
        writer_word(writer, bounds_are_auto(bounds) ? "auto" : "none");
        return;
    }
    writer_open(writer, NODE_LIST, true);
    write_end(writer, bounds.low);
    write_end(writer, bounds.high);
    writer_close(writer, NODE_LIST);
}

const KeyType type_bounds = {read_bounds, write_bounds, .size = 0};

static bool read_missing(const ConfigReader *reader, Given given, void *field) {
    MissingCodes *missing = field;
    const Node *only = count_items(given.node) == 1 ? first_item(given.node) : NULL;
    *missing = (MissingCodes){.is_auto = only && is_word(only, "auto")};
    if (missing->is_auto || (only && is_word(only, "none")))
        return true;
    if (count_items(given.node) > MAX_MISSING_CODES)
        return refuse_value(reader, given, "at most %d numbers", MAX_MISSING_CODES);
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item))
        if (!read_number(reader, item_of(given, item), &missing->codes[missing->count++]))
            return refuse_value(reader, item_of(given, item),
                                "auto, or a list of numbers such as [-9999], or [] for none");
    return true;
}

static void write_missing(YamlWriter *writer, Held held) {
    const MissingCodes *missing = held.field;
    if (missing->is_auto) {
        writer_word(writer, "auto");
        return;
    }
    writer_open(writer, NODE_LIST, true);
    for (int i = 0; i < missing->count; i++)
        writer_number(writer, missing->codes[i]);
    writer_close(writer, NODE_LIST);
}

const KeyType type_missing = {read_missing, write_missing, .size = 0};

static bool read_lines(const ConfigReader *reader, Given given, void *field) {
    return text_read_lines(given.node->text, field) || refuse_value(reader, given, LINE_RANGE_FORM);
}

static void write_lines(YamlWriter *writer, Held held) {
    const LineRange *lines = held.field; /* with a precision of 0, printf leaves out a 0 */
    writer_word(writer, "%" PRId64 "..%.0" PRId64, lines->first, lines->last);
}

const KeyType type_lines = {read_lines, write_lines, FIELD(LineRange, first)};

/* The key's choices, or if it has none, whole numbers. */
static bool read_choices(const ConfigReader *reader, Given given, void *field) {
    Sizes *list = field;
    const KeyType *type = given.key->choice ? &type_choice : &type_integer;
    Key key = *given.key;
    key.size = sizeof(int);
    if (count_items(given.node) == 0)
        return refuse_value(reader, given, "a value or a list of values");
    TRY((list->items = reader_take(reader, count_items(given.node), sizeof(int))));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item))
        TRY(type->read(reader, (Given){&key, item, given.name}, &list->items[list->count++]));
    return true;
}

static void write_choices(YamlWriter *writer, Held held) {
    const Sizes *list = held.field;
    Key key = *held.key;
    key.size = sizeof(int);
    if (list->count > 1)
        writer_open(writer, NODE_LIST, true);
    for (int i = 0; i < list->count; i++)
        (key.choice ? type_choice : type_integer)
            .write(writer, (Held){&key, &list->items[i], held.view});
    if (list->count > 1)
        writer_close(writer, NODE_LIST);
}

const KeyType type_choices = {read_choices, write_choices, FIELD(Sizes, count)};

/* Reads digits with spaces around them, and returns the rest. NaN if there are none. */
static const char *scan_size(const char *text, double *size) {
    text += strspn(text, " ");
    const size_t n_digits = strspn(text, "0123456789");
    *size = n_digits ? (double)strtoull(text, NULL, 10) : NAN;
    return text + n_digits + strspn(text + n_digits, " ");
}

/* "7" or "0..9". */
static bool read_run(const ConfigReader *reader, Given given, int *first, int *last) {
    double from = 0, to = 0;
    const char *rest = scan_size(given.node->text, &from);
    if (strncmp(rest, "..", 2) == 0)
        rest = scan_size(rest + 2, &to);
    else
        to = from;
    if (rest[0] || !(from <= to))
        return refuse_value(reader, given,
                            "a whole number, a rising range such as 2..9, or a list");
    if (to - from >= MAX_MODELS)
        return BAD_NODE(given.node, reader->error, "%s %.60s is past the limit of %d models",
                        given.name, given.node->text, MAX_MODELS);
    if (to > MAX_BASIS)
        return BAD_NODE(given.node, reader->error,
                        "%s %.60s is past the limit of %d basis functions", given.name,
                        given.node->text, MAX_BASIS);
    *first = (int)from;
    *last = (int)to;
    return true;
}

static bool read_sizes(const ConfigReader *reader, Given given, void *field) {
    Sizes *sizes = field;
    int count = 0, first = 0, last = 0;
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item)) {
        TRY(read_run(reader, item_of(given, item), &first, &last));
        count += last - first + 1;
        if (count > MAX_MODELS)
            return BAD_NODE(item, reader->error, "%s is past the limit of %d models", given.name,
                            MAX_MODELS);
    }
    if (count == 0)
        return refuse_value(reader, given, "at least one size");
    TRY((sizes->items = reader_take(reader, count, sizeof(int))));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item)) {
        TRY(read_run(reader, item_of(given, item), &first, &last));
        for (int size = first; size <= last; size++)
            sizes->items[sizes->count++] = size;
    }
    return true;
}

/* How many sizes from number `first` on rise by one. */
static int run_length(const Sizes *sizes, int first) {
    int length = 1;
    while (first + length < sizes->count &&
           sizes->items[first + length] == sizes->items[first] + length)
        length++;
    return length;
}

static void write_sizes(YamlWriter *writer, Held held) {
    const Sizes *sizes = held.field;
    const bool is_list = run_length(sizes, 0) < sizes->count;
    if (is_list)
        writer_open(writer, NODE_LIST, true);
    for (int i = 0, length = 0; i < sizes->count; i += length) {
        length = run_length(sizes, i);
        if (length == 1)
            writer_word(writer, "%d", sizes->items[i]);
        else
            writer_word(writer, "%d..%d", sizes->items[i], sizes->items[i + length - 1]);
    }
    if (is_list)
        writer_close(writer, NODE_LIST);
}

const KeyType type_sizes = {read_sizes, write_sizes, FIELD(Sizes, count)};
