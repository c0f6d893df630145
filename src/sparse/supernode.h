/* The tree of supernodes while they are being merged into fronts. */
#ifndef ORR_SPARSE_SUPERNODE_H
#define ORR_SPARSE_SUPERNODE_H

#include <stdbool.h>
#include <stdint.h>

/* So many entries lie in a GPU's cache, where saving some gains nothing. */
enum { ORR_CACHED_ENTRIES = 1 << 21 };

struct orr_front_shape {
    int32_t pivots, rows;
};

/* They are in postorder. */
struct orr_supernode {
    struct orr_front_shape shape;   /* with the children that were merged into it */
    int32_t parent, child, sibling; /* -1 for none */
    int32_t front;
    bool merged; /* into its parent */
};

static inline struct orr_front_shape orr_merged_shape(struct orr_front_shape child,
                                                      struct orr_front_shape parent)
{
    return (struct orr_front_shape){child.pivots + parent.pivots, child.pivots + parent.rows};
}

/* Merge more fronts where that shortens the critical path on a GPU. With `held`, the last takes no
 * child. This overwrites `child`, `sibling` and `front`. False for no memory. */
bool orr_shorten_tree(struct orr_supernode *nodes, int32_t count, bool held);

#endif
