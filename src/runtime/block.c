/* Blocks have a StarPU data interface of their own, so that Orrery decides how they are allocated
 * and keeps the account. StarPU still decides when, and does every transfer. */
#include "runtime/block.h"

#include "runtime/memory.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"

#include <errno.h>

struct replica {
    struct orr_allocation allocation; /* its memory may also be the home */
    struct orr_account *account;
    bool lasting;
    atomic_bool shielded;
};

static struct replica *replica_on(starpu_data_handle_t handle, int node)
{
    return starpu_data_get_interface_on_node(handle, (unsigned)node);
}

static void register_replicas(starpu_data_handle_t handle, int home_node, void *interface)
{
    const struct replica *home = interface;
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        struct replica *replica = replica_on(handle, node);
        *replica = *home;
        if (node != home_node)
            replica->allocation.memory = NULL;
    }
    orr_account_retain(home->account);
}

static void unregister_replicas(starpu_data_handle_t handle)
{
    orr_account_release(replica_on(handle, STARPU_MAIN_RAM)->account);
}

static starpu_ssize_t allocate_replica(void *interface, unsigned node)
{
    struct replica *replica = interface;
    return orr_memory_allocate(replica->account, (int)node, ORR_FOR_BLOCK, replica->lasting,
                               &replica->allocation)
               ? (starpu_ssize_t)replica->allocation.bytes
               : -ENOMEM;
}

static void free_replica(void *interface, unsigned node)
{
    struct replica *replica = interface;
    orr_memory_free(replica->account, (int)node, ORR_FOR_BLOCK, &replica->allocation);
}

static enum orr_route route_between(unsigned from_node, unsigned to_node)
{
    const enum starpu_node_kind from = starpu_node_get_kind(from_node),
                                to = starpu_node_get_kind(to_node);
    if (from == STARPU_DISK_RAM || to == STARPU_DISK_RAM)
        return ORR_THROUGH_SCRATCH;
    return from == STARPU_CUDA_RAM && to == STARPU_CUDA_RAM ? ORR_BETWEEN_GPUS : ORR_OVER_BUS;
}

static void log_transfer(struct orr_moves *moves, struct orr_move move)
{
    move.worker = -1;
    move.end = move.estimated
                   ? move.start + 1e-6 * starpu_transfer_predict(move.from, move.to, move.bytes)
                   : orr_seconds();
    orr_moves_add(moves, move);
}

static int copy_replica(void *from, unsigned from_node, void *to, unsigned to_node, void *async)
{
    const struct replica *source = from, *target = to;
    if (target->shielded)
        return 0;
    const size_t bytes = source->allocation.bytes;
    atomic_fetch_add(&source->account->moved[route_between(from_node, to_node)], (int64_t)bytes);
    starpu_interface_data_copy(from_node, to_node, bytes);
    struct orr_moves *moves = &source->account->moves;
    const double start = moves->wanted ? orr_seconds() : 0;
    const int result =
        starpu_interface_copy((uintptr_t)source->allocation.memory, 0, from_node,
                              (uintptr_t)target->allocation.memory, 0, to_node, bytes, async);
    if (start > 0)
        log_transfer(moves, (struct orr_move){.from = from_node,
                                              .to = to_node,
                                              .bytes = bytes,
                                              .start = start,
                                              .estimated = result == -EAGAIN});
    return result;
}

static void *pointer_of(void *interface, unsigned node)
{
    (void)node;
    return orr_block_pointer(interface);
}

static size_t size_of(starpu_data_handle_t handle)
{
    return replica_on(handle, STARPU_MAIN_RAM)->allocation.bytes;
}

static uint32_t footprint_of(starpu_data_handle_t handle)
{
    return starpu_hash_crc32c_be((uint32_t)size_of(handle), (uint32_t)(size_of(handle) >> 32));
}

static int same_size(void *a, void *b)
{
    return ((struct replica *)a)->allocation.bytes == ((struct replica *)b)->allocation.bytes;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy_replica};

static struct starpu_data_interface_ops operations = {
    .register_data_handle = register_replicas,
    .unregister_data_handle = unregister_replicas,
    .allocate_data_on_node = allocate_replica,
    .free_data_on_node = free_replica,
    .copy_methods = &copy_methods,
    .to_pointer = pointer_of,
    .get_size = size_of,
    .footprint = footprint_of,
    .compare = same_size,
    .interfaceid = STARPU_UNKNOWN_INTERFACE_ID,
    .interface_size = sizeof(struct replica),
    .dontcache = 1, /* what is freed goes back to the program */
    .name = "orrery_block",
};

static void number_interface(void)
{
    operations.interfaceid = starpu_data_interface_get_next_id();
}

enum starpu_data_interface_id orr_block_interface(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, number_interface);
    return operations.interfaceid;
}

void orr_block_register(struct orr_block *block, struct orr_account *account, bool lasting,
                        int home_node, void *home)
{
    struct replica replica = {{.memory = home, .bytes = block->bytes}, account, lasting, false};
    (void)orr_block_interface();
    starpu_data_register(&block->handle, home_node, &replica, &operations);
    /* A program that uses StarPU itself may have changed the default. */
    starpu_data_set_sequential_consistency_flag(block->handle, 1);
    starpu_data_set_ooc_flag(block->handle, account->scratch != NULL);
    block->written = home_node >= 0;
}

/* Freeing a replica makes its GPU this thread's device, and may wait for a worker's prefetch. */
static void free_replicas(struct orr_block *block, void (*how)(starpu_data_handle_t))
{
    const int device = orr_runtime_save_device();
    orr_runtime_enter();
    how(block->handle);
    orr_runtime_leave();
    orr_runtime_restore_device(device);
    block->written = false;
}

void orr_block_unregister(struct orr_block *block)
{
    free_replicas(block, starpu_data_unregister_no_coherency);
}

void orr_block_discard(struct orr_block *block)
{
    if (block->written)
        free_replicas(block, starpu_data_invalidate);
}

void orr_block_copy_to_host(const struct orr_block *block)
{
    const int device = orr_runtime_save_device();
    starpu_data_prefetch_on_node(block->handle, STARPU_MAIN_RAM, 1);
    orr_runtime_restore_device(device);
}

void orr_block_move_home(struct orr_block *block, int home_node, void *home)
{
    replica_on(block->handle, home_node)->allocation.memory = home;
}

void orr_block_shield_home(starpu_data_handle_t handle, bool shielded)
{
    const int home_node = starpu_data_get_home_node(handle);
    if (home_node >= 0)
        replica_on(handle, home_node)->shielded = shielded;
}

enum starpu_data_access_mode orr_block_mode(struct orr_block *block, bool reads, bool writes)
{
    const bool fresh = !block->written;
    block->written = true;
    return fresh || !reads ? STARPU_W : writes ? STARPU_RW : STARPU_R;
}

/* StarPU may start the transfer on this thread, and change its device to do so. */
void orr_block_acquire(starpu_data_handle_t handle, int node, enum starpu_data_access_mode mode,
                       void (*then)(void *), void *argument)
{
    const int device = orr_runtime_save_device();
    starpu_data_acquire_on_node_cb(handle, node, mode, then, argument);
    orr_runtime_restore_device(device);
}

bool orr_block_is_on(const struct orr_block *block, int node)
{
    int valid = 0;
    starpu_data_query_status(block->handle, node, NULL, &valid, NULL);
    return valid;
}

bool orr_block_has_memory_on(const struct orr_block *block, int node)
{
    return starpu_data_test_if_allocated_on_node(block->handle, (unsigned)node);
}

char *orr_block_pointer(const void *interface)
{
    return ((const struct replica *)interface)->allocation.memory;
}
