/* YAML as a tree whose nodes know where they came from, and YAML written one node at a time. */
#pragma once

#include "base/error.h"
#include "base/pool.h"

/* Sizes count what an alias stands for each time that it is used. */
enum {
    DOCUMENT_MAX_BYTES = 16 << 20,
    DOCUMENT_MAX_NODES = 2000000,
    DOCUMENT_MAX_DEPTH = 16,
    DOCUMENT_MAX_ALIASES = 1000,
};

/* A file, or an option of the command line. */
typedef struct {
    const char *name;
    const char *folder; /* absolute: where its relative paths start */
    bool has_lines;
} YamlSource;

typedef enum { NODE_TEXT, NODE_LIST, NODE_MAP } NodeKind;

typedef struct Node {
    NodeKind kind;
    const char *text; /* "" for a list or a map */
    bool quoted;
    const struct Node *key;    /* a text, if this is a value of a map */
    struct Node *first, *next; /* its children, and its next sibling */
    int count;                 /* of children */
    const YamlSource *source;
    int line;
} Node;

/* The nodes come from the pool. An empty document is an empty text. After bad input, *root holds
 * what came before the fault. */
bool document_parse(const char *text, size_t length, const YamlSource *source, Pool *pool,
                    Node **root, Error *error);

/* A node with a copy of `text`, and no parent. NULL if the pool is exhausted. */
Node *node_new(Pool *pool, NodeKind kind, const char *text, size_t length,
               const YamlSource *source);

Node *node_find(const Node *map, const char *key); /* or NULL */

/* "job.yaml:3", or the name alone of a source that has no lines. */
const char *node_where(const Node *node, Pool *pool);

/* Bad input, with the node's place before the message. */
void node_error(const Node *node, Error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define BAD_NODE(node, error, ...) (node_error(node, error, __VA_ARGS__), false)

/* Writing fails only for want of memory, which writer_finish reports. */
typedef struct YamlWriter YamlWriter;
YamlWriter *writer_new(void); /* or NULL */

/* Frees the writer. The text comes from the pool. */
bool writer_finish(YamlWriter *writer, Pool *pool, const char **text, Error *error);

/* A list or a map. Within one that is on one line, all are. */
void writer_open(YamlWriter *writer, NodeKind kind, bool one_line);
void writer_close(YamlWriter *writer, NodeKind kind);

void writer_word(YamlWriter *writer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void writer_number(YamlWriter *writer, double value);   /* reads back as the same double */
void writer_text(YamlWriter *writer, const char *text); /* writer_finish fails if it is not UTF-8 */
