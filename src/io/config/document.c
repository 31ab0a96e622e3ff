/* The tree is built from libyaml's events, because its own loader has no limits: it takes quadratic
 * time on deep nesting, and lets aliases form cycles. */
#include "io/config/document.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "base/numbers.h"

/* Comes with text that is pasted from a web page, and looks like a space in a message too. */
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    int64_t nodes, bytes;
} Extent;

/* A node with what is needed to finish it, or to repeat it for an alias. */
typedef struct {
    Node *node, *last_child;
    const Node *pending_key;
    const char *anchor;
    Extent extent; /* while the node is open, of all that precedes it; once closed, its own */
} Frame;

typedef struct {
    const YamlSource *source;
    Pool *pool;
    Node *root;
    Frame open[DOCUMENT_MAX_DEPTH], anchors[DOCUMENT_MAX_ALIASES];
    int depth, n_anchors;
    Extent total;
} TreeBuilder;

Node *node_new(Pool *pool, NodeKind kind, const char *text, size_t length,
               const YamlSource *source) {
    Node *node = pool_take(pool, 1, sizeof *node + length + 1);
    if (node)
        *node = (Node){.kind = kind, .text = memcpy(node + 1, text, length), .source = source};
    return node;
}

Node *node_find(const Node *map, const char *key) {
    for (Node *child = map->kind == NODE_MAP ? map->first : NULL; child; child = child->next)
        if (strcmp(child->key->text, key) == 0)
            return child;
    return NULL;
}

const char *node_where(const Node *node, Pool *pool) {
    return node->source->has_lines ? pool_printf(pool, "%s:%d", node->source->name, node->line)
                                   : pool_printf(pool, "%s", node->source->name);
}

void node_error(const Node *node, Error *error, const char *format, ...) {
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    LOCAL_POOL pool = {0};
    const char *where = node_where(node, &pool);
    error_set(error, EXIT_BAD_INPUT, "%s: %s%s", where ? where : node->source->name, cause,
              strstr(cause, NO_BREAK_SPACE) ? " (it holds a no-break space; type a plain one)"
                                            : "");
}

static bool grow(TreeBuilder *builder, const Node *node, Extent extent, Error *error) {
    builder->total.nodes += extent.nodes;
    builder->total.bytes += extent.bytes;
    return (builder->total.nodes <= DOCUMENT_MAX_NODES &&
            builder->total.bytes <= DOCUMENT_MAX_BYTES) ||
           BAD_NODE(node, error, "the config is past the limit of %d values or %d MiB",
                    DOCUMENT_MAX_NODES, DOCUMENT_MAX_BYTES >> 20);
}

static bool attach(TreeBuilder *builder, Node *node, Error *error) {
    if (builder->depth == 0) {
        builder->root = node;
        return true;
    }
    Frame *parent = &builder->open[builder->depth - 1];
    if (parent->node->kind == NODE_MAP && !parent->pending_key) {
        parent->pending_key = node;
        return node->kind == NODE_TEXT || BAD_NODE(node, error, "a key must be a word");
    }
    node->key = parent->pending_key;
    parent->pending_key = NULL;
    *(parent->last_child ? &parent->last_child->next : &parent->node->first) = node;
    parent->last_child = node;
    parent->node->count++;
    return true;
}

static bool finish_node(TreeBuilder *builder, Frame frame, Error *error) {
    if (frame.anchor) {
        if (builder->n_anchors == DOCUMENT_MAX_ALIASES)
            return BAD_NODE(frame.node, error, "the config is past the limit of %d anchors",
                            DOCUMENT_MAX_ALIASES);
        frame.extent = (Extent){builder->total.nodes - frame.extent.nodes,
                                builder->total.bytes - frame.extent.bytes};
        builder->anchors[builder->n_anchors++] = frame;
    }
    return attach(builder, frame.node, error);
}

static bool begin_node(TreeBuilder *builder, const Node *place, NodeKind kind, const char *text,
                       size_t length, const yaml_char_t *anchor, Frame *frame, Error *error) {
    *frame = (Frame){.node = node_new(builder->pool, kind, text, length, builder->source),
                     .anchor = anchor ? pool_printf(builder->pool, "%s", anchor) : NULL,
                     .extent = builder->total};
    if (!frame->node || builder->pool->exhausted)
        return succeeded(MARLIK_NO_MEMORY, error);
    frame->node->line = place->line;
    return grow(builder, place, (Extent){1, (int64_t)length}, error);
}

static bool add_text(TreeBuilder *builder, const Node *place, const yaml_event_t *event,
                     Error *error) {
    const char *text = (const char *)event->data.scalar.value;
    const size_t length = event->data.scalar.length;
    if (memchr(text, '\0', length))
        return BAD_NODE(place, error, "a text holds a NUL character");
    Frame frame;
    TRY(begin_node(builder, place, NODE_TEXT, text, length, event->data.scalar.anchor, &frame,
                   error));
    frame.node->quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    return finish_node(builder, frame, error);
}

static bool open_node(TreeBuilder *builder, const Node *place, NodeKind kind,
                      const yaml_char_t *anchor, Error *error) {
    if (builder->depth == DOCUMENT_MAX_DEPTH)
        return BAD_NODE(place, error, "the nesting is past the limit of %d levels",
                        DOCUMENT_MAX_DEPTH);
    return begin_node(builder, place, kind, "", 0, anchor, &builder->open[builder->depth++], error);
}

static bool add_alias(TreeBuilder *builder, const Node *place, const char *anchor, Error *error) {
    int i = builder->n_anchors - 1;
    while (i >= 0 && strcmp(builder->anchors[i].anchor, anchor) != 0)
        i--;
    if (i < 0)
        return BAD_NODE(place, error, "the alias *%.60s has no anchor before it", anchor);
    TRY(grow(builder, place, builder->anchors[i].extent, error));
    Node *copy = POOL_NEW(builder->pool, Node, 1);
    if (!copy)
        return succeeded(MARLIK_NO_MEMORY, error);
    *copy = *builder->anchors[i].node;
    copy->next = NULL;
    copy->line = place->line;
    return attach(builder, copy, error);
}

static bool take_event(TreeBuilder *builder, const yaml_event_t *event, Error *error) {
    const Node place = {.source = builder->source, .line = (int)event->start_mark.line + 1};
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        return !builder->root || BAD_NODE(&place, error, "a second YAML document starts here");
    case YAML_SCALAR_EVENT:
        return add_text(builder, &place, event, error);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, &place, (const char *)event->data.alias.anchor, error);
    case YAML_SEQUENCE_START_EVENT:
        return open_node(builder, &place, NODE_LIST, event->data.sequence_start.anchor, error);
    case YAML_MAPPING_START_EVENT:
        return open_node(builder, &place, NODE_MAP, event->data.mapping_start.anchor, error);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return builder->depth == 0 || finish_node(builder, builder->open[--builder->depth], error);
    default:
        return true;
    }
}

typedef struct {
    const char *text;
    int length;
} YamlLine;

/* Line `number`, from 1, without its end. */
static YamlLine line_of(const char *text, size_t length, int number) {
    const char *end = text + length;
    for (; text < end && number > 1; text++)
        number -= *text == '\n';
    YamlLine line = {text, 0};
    while (text + line.length < end && !strchr("\r\n", text[line.length]))
        line.length++;
    return line;
}

static bool refuse_syntax(const yaml_parser_t *parser, const char *text, size_t length,
                          const YamlSource *source, Error *error) {
    if (parser->error == YAML_MEMORY_ERROR)
        return succeeded(MARLIK_NO_MEMORY, error);
    Node place = {.source = source, .line = (int)parser->problem_mark.line + 1};
    if (parser->error == YAML_READER_ERROR) { /* which gives an offset and no line */
        for (size_t i = 0; i < parser->problem_offset && i < length; i++)
            place.line += text[i] == '\n';
        return BAD_NODE(&place, error, "not UTF-8 text: %s", parser->problem);
    }
    if (parser->buffer.pointer[0] == '\t')
        return BAD_NODE(&place, error, "bad YAML: found a tab, where YAML needs spaces");
    /* The parser often stumbles a little after the cause. */
    const int from = parser->context ? (int)parser->context_mark.line + 1 : place.line;
    const int suspects[] = {place.line, from, MAX(place.line - 1, 1)};
    for (size_t i = 0; i < COUNT_OF(suspects); i++) {
        const YamlLine line = line_of(text, length, suspects[i]);
        if (memmem(line.text, line.length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
            place.line = suspects[i];
            return BAD_NODE(&place, error, "bad YAML in '%.*s'", line.length, line.text);
        }
    }
    const YamlLine line = line_of(text, length, from);
    if (from != place.line)
        return BAD_NODE(&place, error, "bad YAML: %s, %s from line %d: '%.*s'", parser->problem,
                        parser->context, from, MIN(line.length, 80), line.text);
    return BAD_NODE(&place, error, "bad YAML: %s, at column %zu of '%.*s'", parser->problem,
                    parser->problem_mark.column + 1, MIN(line.length, 80), line.text);
}

bool document_parse(const char *text, size_t length, const YamlSource *source, Pool *pool,
                    Node **root, Error *error) {
    TreeBuilder *builder = POOL_NEW(pool, TreeBuilder, 1);
    Node *empty = node_new(pool, NODE_TEXT, "", 0, source);
    yaml_parser_t parser;
    if (!builder || !empty || !yaml_parser_initialize(&parser))
        return succeeded(MARLIK_NO_MEMORY, error);
    builder->source = source;
    builder->pool = pool;
    empty->line = 1;
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        ok = yaml_parser_parse(&parser, &event)
                 ? take_event(builder, &event, error)
                 : refuse_syntax(&parser, text, length, source, error);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    *root = builder->depth > 0 ? builder->open[0].node : builder->root ? builder->root : empty;
    return ok;
}
