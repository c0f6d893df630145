#include "runtime/layout.h"

#include "runtime/alloc.h"
#include "runtime/context.h"

#include <stdlib.h>

static bool has_ends(const struct orr_layout *layout, const size_t *ends, int count)
{
    if (layout->nblocks != count)
        return false;
    for (int i = 0; i < count; i++)
        if (layout->blocks[i].offset + layout->blocks[i].bytes != ends[i])
            return false;
    return true;
}

static void register_blocks(struct orr_layout *layout)
{
    const struct orr_buffer *buffer = layout->buffer;
    for (int i = 0; i < layout->nblocks; i++) {
        struct orr_block *block = &layout->blocks[i];
        orr_block_register(block, buffer->context->account, !buffer->temporary && !buffer->foreign,
                           buffer->home_node, buffer->home ? buffer->home + block->offset : NULL);
        if (buffer->origin == ORR_WRAPPED)
            starpu_data_set_user_data(block->handle, layout->buffer);
    }
}

static void unregister_blocks(struct orr_layout *layout)
{
    for (int i = 0; i < layout->nblocks; i++)
        orr_block_unregister(&layout->blocks[i]);
}

struct orr_layout *orr_layout_get(struct orr_buffer *buffer, const size_t *ends, int count)
{
    struct orr_layout *layout = buffer->layouts;
    while (layout && !has_ends(layout, ends, count))
        layout = layout->next;
    if (!layout) {
        layout = orr_calloc(1, sizeof *layout + (size_t)count * sizeof *layout->blocks);
        if (!layout)
            return NULL;
        layout->buffer = buffer;
        layout->nblocks = count;
        for (int i = 0; i < count; i++) {
            layout->blocks[i].offset = i ? ends[i - 1] : 0;
            layout->blocks[i].bytes = ends[i] - layout->blocks[i].offset;
        }
        register_blocks(layout);
        layout->next = buffer->layouts;
        buffer->layouts = layout;
    }
    layout->references++;
    return layout;
}

void orr_layout_release(struct orr_layout *layout)
{
    if (!layout || --layout->references > 0)
        return;
    struct orr_layout **link = &layout->buffer->layouts;
    while (*link != layout)
        link = &(*link)->next;
    *link = layout->next;
    /* A task that takes the data out of it may still be queued, so this must not wait. */
    if (layout->buffer->current) {
        for (int i = 0; i < layout->nblocks; i++)
            starpu_data_unregister_submit(layout->blocks[i].handle);
    } else {
        unregister_blocks(layout);
    }
    free(layout);
}

void orr_layout_make_current(struct orr_layout *layout)
{
    struct orr_layout *before = layout->buffer->current;
    layout->references++;
    layout->buffer->current = layout;
    orr_layout_release(before);
}

int orr_layout_find(const struct orr_layout *layout, size_t offset)
{
    int low = 0, high = layout->nblocks - 1;
    while (low < high) {
        const int middle = high - (high - low) / 2;
        if (layout->blocks[middle].offset <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

size_t orr_buffer_absent_bytes(const struct orr_buffer *buffer, int node)
{
    size_t bytes = buffer->home_node == node ? 0 : buffer->bytes;
    for (int i = 0; bytes > 0 && buffer->current && i < buffer->current->nblocks; i++) {
        const struct orr_block *block = &buffer->current->blocks[i];
        if (orr_block_has_memory_on(block, node))
            bytes -= block->bytes;
    }
    return bytes;
}

static size_t fixed_by_loan(const struct orr_buffer *buffer)
{
    return buffer->lent_node == buffer->home_node ? 0 : buffer->bytes;
}

void orr_buffer_begin_loan(struct orr_buffer *buffer, int node)
{
    buffer->lent_node = node;
    buffer->context->account->nodes[node].fixed += fixed_by_loan(buffer);
}

void orr_buffer_end_loan(struct orr_buffer *buffer)
{
    if (buffer->lent_node >= 0) {
        buffer->context->account->nodes[buffer->lent_node].fixed -= fixed_by_loan(buffer);
        starpu_data_release_on_node(buffer->current->blocks[0].handle, buffer->lent_node);
    }
    buffer->lent = false;
    buffer->lent_node = -1;
}

void orr_buffer_move_home(struct orr_buffer *buffer, int node, void *home)
{
    const bool same_node = node == buffer->home_node;
    buffer->home = home;
    buffer->home_node = node;
    for (struct orr_layout *layout = buffer->layouts; layout; layout = layout->next) {
        if (same_node) {
            for (int i = 0; i < layout->nblocks; i++)
                orr_block_move_home(&layout->blocks[i], node,
                                    buffer->home + layout->blocks[i].offset);
        } else {
            unregister_blocks(layout);
            register_blocks(layout);
        }
    }
}
