/* A block: a run of bytes under one StarPU handle. */
#ifndef ORR_RUNTIME_BLOCK_H
#define ORR_RUNTIME_BLOCK_H

#include "runtime/account.h"

struct orr_block {
    starpu_data_handle_t handle;
    size_t offset, bytes; /* within its buffer */
    bool written;         /* StarPU asserts if a block is read before it is written */
};

/* `home` is the block's own first byte on `home_node`, or NULL with -1 for a block that has none.
 * One that is `lasting` outlives a run. */
void orr_block_register(struct orr_block *block, struct orr_account *account, bool lasting,
                        int home_node, void *home);

/* Both free all of its copies, once no task uses it; the second leaves it as if never written. */
void orr_block_unregister(struct orr_block *block);
void orr_block_discard(struct orr_block *block);

/* Begin to copy a block that is written, so that a GPU can later drop it at once. */
void orr_block_copy_to_host(const struct orr_block *block);

/* Change where the block's home lies on the same node. No task may be using it. */
void orr_block_move_home(struct orr_block *block, int home_node, void *home);

/* While a block's home is shielded, nothing that StarPU copies to it arrives. That is for a block
 * whose home holds another's data. */
void orr_block_shield_home(starpu_data_handle_t handle, bool shielded);

/* StarPU's mode for an access about to be submitted. */
enum starpu_data_access_mode orr_block_mode(struct orr_block *block, bool reads, bool writes);

/* starpu_data_acquire_on_node_cb, leaving this thread's CUDA device as it was. */
void orr_block_acquire(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode,
                       void (*then)(void *), void *argument);

/* Whether the block is up to date on a node. */
bool orr_block_is_on(const struct orr_block *block, int node);

/* Whether it takes room on a node, up to date or not. */
bool orr_block_has_memory_on(const struct orr_block *block, int node);

/* StarPU's number for the blocks' interface. */
enum starpu_data_interface_id orr_block_interface(void);

/* From one of a task's buffers. */
char *orr_block_pointer(const void *interface);

#endif
