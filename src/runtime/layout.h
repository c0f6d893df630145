/* The inside of a buffer: its home, and the ways in which it has been cut into blocks. */
#ifndef ORR_RUNTIME_LAYOUT_H
#define ORR_RUNTIME_LAYOUT_H

#include "runtime/block.h"
#include "runtime/buffer.h"

#include <stdatomic.h>

/* Disjoint blocks that cover a buffer. All layouts of a buffer share its home memory, so only the
 * current one holds the data; going to another is a task. */
struct orr_layout {
    struct orr_buffer *buffer;
    struct orr_layout *next;
    int references; /* being current is one */
    int nblocks;
    struct orr_block blocks[];
};

enum orr_origin {
    ORR_INTERNAL, /* no home: StarPU allocates it where it is needed */
    ORR_OWNED,    /* its home is host memory of ours */
    ORR_WRAPPED,  /* its home is the caller's memory, and it is its handles' user data */
};

struct orr_buffer {
    atomic_long references;
    orr_context *context;
    size_t bytes;
    enum orr_origin origin;
    int owner_rank;          /* or ORR_ALL_RANKS */
    bool foreign;            /* another rank's, so that here it is internal and holds only copies */
    bool temporary;          /* its content never outlives a run */
    atomic_long epoch;       /* counts orr_buffer_replan */
    atomic_size_t unit;      /* if not 0, blocks end on its multiples, so as to split no entry */
    atomic_long arrays;      /* over it */
    atomic_bool orphan;      /* it had some, and has none now */
    _Atomic uint8_t station; /* of the step that was last planned to write it; see stations.c */
    void (*finish)(void *owner);
    void *owner;

    /* The rest is under the context's lock. */
    char *home;
    int home_node;
    struct orr_layout *layouts, *current;
    bool away;           /* there may be a copy on another node */
    bool lent;           /* to the caller */
    int lent_node;       /* -1 until the loan has begun */
    void *_Atomic fence; /* the loan ends when this is passed */
    atomic_int fetches;  /* blocks on their way home or to the caller */
    struct orr_buffer *next_fenced;
};

/* A buffer over the caller's memory. */
orr_status orr_buffer_wrap(orr_context *context, void *data, size_t bytes,
                           struct orr_buffer **buffer);

/* StarPU's node for the caller's memory at `data`. */
orr_status orr_node_of(const void *data, int *node);

/* The rest need the context's lock. */

/* The layout whose blocks end at the `count` ascending offsets, with a new reference; NULL for no
 * memory. The buffer must outlive that reference. */
struct orr_layout *orr_layout_get(struct orr_buffer *buffer, const size_t *ends, int count);
void orr_layout_release(struct orr_layout *layout);

/* Record that `layout` holds the data from now on. */
void orr_layout_make_current(struct orr_layout *layout);

/* The index of the block that holds byte `offset`. */
int orr_layout_find(const struct orr_layout *layout, size_t offset);

/* The bytes that have no memory on a node. */
size_t orr_buffer_absent_bytes(const struct orr_buffer *buffer, int node);

/* Note that the caller has its one block on a node; and take back what was lent, if anything. */
void orr_buffer_begin_loan(struct orr_buffer *buffer, int node);
void orr_buffer_end_loan(struct orr_buffer *buffer);

/* Give a wrapped buffer another home. No task may be using it, and it must not be away. */
void orr_buffer_move_home(struct orr_buffer *buffer, int node, void *home);

#endif
