/* The caller's own operators: kernels, host callbacks and external operators. */
#include "mock.h"
#include "mock_kernel.h"
#include "values.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#ifdef ORR_HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

static const orr_access READ_AND_UPDATE[] = {ORR_READ, ORR_READ_WRITE};
static const struct mock COUNT = {.accumulates = true, .salt = 1};

/* y = y + salt x, with x passing through the workspace on the CPU. */
static orr_status add_on_cpu(orr_invocation *call)
{
    const int64_t n = orr_array_count(orr_invocation_array(call, 1));
    const uint32_t salt = *(const uint32_t *)orr_invocation_params(call);
    uint32_t *x = orr_invocation_workspace(call), *y = orr_invocation_data(call, 1);
    memcpy(x, orr_invocation_data(call, 0), (size_t)n * sizeof *x);
    for (int64_t i = 0; i < n; i++)
        y[i] += salt * x[i];
    return orr_invocation_stream(call) || orr_invocation_data(call, 2) ? ORR_EINVAL : ORR_OK;
}

static atomic_int cuda_calls;

static orr_status add_on_gpu(orr_invocation *call)
{
    cuda_calls++;
#ifdef ORR_HAVE_CUDA
    const int64_t n = orr_array_count(orr_invocation_array(call, 1));
    struct orr_launch launch = {.stream = orr_invocation_stream(call)};
    launch_mix(&launch, false,
               (struct mix){n, n, 1, *(const uint32_t *)orr_invocation_params(call), 0, 0},
               orr_invocation_data(call, 0), orr_invocation_data(call, 1), NULL);
#endif
    return orr_invocation_stream(call) ? ORR_OK : ORR_EINVAL;
}

static orr_status add_and_wait(orr_invocation *call)
{
    const orr_status status = add_on_gpu(call);
#ifdef ORR_HAVE_CUDA
    (void)cudaStreamSynchronize(orr_invocation_stream(call));
#endif
    return status;
}

/* x = 3 x + 1; y += 7 x by the operator; z = 5 y. */
struct rig {
    orr_context *context;
    orr_graph *graph;
    orr_array *zero, *x, *y, *z;
};

static struct rig build(const char *device, orr_custom *custom)
{
    orr_context *context = context_from("device=%s", device);
    const struct rig rig = {context,           graph_in(context), words(context, 4),
                            words(context, 4), words(context, 4), words(context, 4)};
    const struct mock heavy = {.accumulates = true, .salt = 1, .flops = 1e8};
    add_mock(rig.graph, heavy, rig.zero, rig.x);
    OK(orr_apply(rig.graph, custom, 2, (orr_array *[]){rig.x, rig.y}, READ_AND_UPDATE,
                 &(uint32_t){7}, sizeof(uint32_t)));
    add_mock(rig.graph, (struct mock){0}, rig.y, rig.z);
    orr_custom_destroy(custom);
    cuda_calls = 0;
    return rig;
}

static void dismantle(const struct rig *rig)
{
    orr_graph_destroy(rig->graph);
    DESTROY(rig->zero, rig->x, rig->y, rig->z);
    orr_context_destroy(rig->context);
}

static void run_and_check(const struct rig *rig, int runs)
{
    uint32_t x = 0, y = 0;
    for (int i = 0; i < runs; i++) {
        OK(orr_graph_run(rig->graph));
        if (i % 2)
            OK(orr_graph_wait(rig->graph));
        x = 3 * x + 1;
        y += 7 * x;
    }
    OK(orr_graph_wait(rig->graph));
    CHECK(word_of(rig->z, 3) == 5 * y, "%u, not %u", word_of(rig->z, 3), 5 * y);
}

static orr_custom *adder(orr_function cpu, orr_function cuda)
{
    orr_custom *custom;
    OK(orr_custom_create("adder", cpu, cuda, &custom));
    OK(orr_custom_set_workspace(custom, 4 * sizeof(uint32_t)));
    return custom;
}

static void an_operator_is_scheduled_and_captured_like_ours(void)
{
    for (const char *const *device = devices(); *device; device++) {
        const struct rig rig = build(*device, adder(add_on_cpu, add_on_gpu));
        run_and_check(&rig, 8);
        CHECK(counter(rig.graph, ORR_COUNT_SEGMENTS) == 1, "%s: not one segment", *device);
        if (strcmp(*device, "cuda") == 0 && gpu_count() == 1)
            CHECK(cuda_calls == 3 && counter(rig.graph, ORR_COUNT_REPLAYS) == 6, "%d calls",
                  cuda_calls);
        dismantle(&rig);
    }
}

static void an_operator_can_be_pinned(void)
{
    need_gpu();
    for (int place = ORR_HOST; place < gpu_count(); place++) {
        orr_custom *custom = adder(add_on_cpu, add_on_gpu);
        OK(orr_custom_set_cost(custom, place == ORR_HOST ? 1e13 : 0, 0));
        OK(orr_custom_pin(custom, place));
        const struct rig rig = build("auto", custom);
        run_and_check(&rig, 6);
        CHECK((cuda_calls == 0) == (place == ORR_HOST), "place %d: %d calls on a GPU", place,
              cuda_calls);
        CHECK(counter(rig.graph, ORR_COUNT_SEGMENTS) == (place == ORR_HOST ? 3 : 1), "place %d",
              place);
        dismantle(&rig);
    }
}

static void one_that_waits_under_capture_is_found_out(void)
{
    need_gpu();
    for (int declared = 0; declared < 2; declared++) {
        orr_custom *custom = adder(NULL, add_and_wait);
        const char *account;
        if (declared)
            OK(orr_custom_forbid_capture(custom));
        const struct rig rig = build("cuda", custom);
        run_and_check(&rig, 10);
        OK(orr_graph_explain(rig.graph, &account));
        CHECK(counter(rig.graph, ORR_COUNT_LEFT_OUT) == 1 &&
                  counter(rig.graph, ORR_COUNT_REPLAYS) > 0 &&
                  strstr(account, "(adder); its operator cannot be captured"),
              "%s", account);
        CHECK((counter(rig.graph, ORR_COUNT_FAILED_CAPTURES) == 0) == declared, "declared: %d",
              declared);
        dismantle(&rig);
    }
}

static void one_that_waits_inside_a_loop_is_found_out(void)
{
    need_gpu();
    struct rig rig = build("cuda", adder(NULL, add_and_wait));
    orr_graph *body = rig.graph;
    rig.graph = graph_in(rig.context);
    OK(orr_while(rig.graph, NULL, body, 2, NULL));
    orr_graph_destroy(body);
    run_times(rig.graph, 2);
    CHECK(word_of(rig.z, 3) == 5 * 7 * (1 + 4 + 13 + 40), "%u", word_of(rig.z, 3));
    CHECK(counter(rig.graph, ORR_COUNT_LEFT_OUT) == 1, "it was not left out");
    dismantle(&rig);
}

static void a_callback_runs_on_the_host_in_any_context(void)
{
    for (const char *const *device = devices(); *device; device++) {
        orr_custom *custom;
        OK(orr_custom_create_callback("adder", add_on_cpu, &custom));
        OK(orr_custom_set_workspace(custom, 4 * sizeof(uint32_t)));
        const struct rig rig = build(*device, custom);
        run_and_check(&rig, 8);
        dismantle(&rig);
    }
}

static orr_status refuse(orr_invocation *call)
{
    (void)call;
    return ORR_EIO;
}

static void a_failing_function_ends_the_run_by_name(void)
{
    for (const char *const *device = devices(); *device; device++) {
        for (int external = 0; external < 2; external++) {
            orr_custom *custom;
            OK(external ? orr_custom_create_external("writer", refuse, refuse, &custom)
                        : orr_custom_create("writer", refuse, refuse, &custom));
            const struct rig rig = build(*device, custom);
            for (int run = 0; run < 4; run++) {
                OK(orr_graph_run(rig.graph));
                REFUSED(orr_graph_wait(rig.graph), ORR_EIO,
                        "writer: its function returned io_error");
            }
            dismantle(&rig);
        }
    }
}

/* An exchange that completes only after an independent callback has run: so the two overlap. */
static struct {
    pthread_t thread;
    atomic_int starts, interiors;
    bool strayed;
} exchange;

static orr_status start_exchange(orr_invocation *call)
{
    (void)call;
    exchange.strayed |= !pthread_equal(exchange.thread, pthread_self());
    exchange.starts++;
    return ORR_OK;
}

static orr_status test_exchange(orr_invocation *call)
{
    exchange.strayed |= !pthread_equal(exchange.thread, pthread_self());
    if (exchange.interiors < exchange.starts)
        return ORR_OK;
    const uint32_t *x = orr_invocation_data(call, 0);
    uint32_t *y = orr_invocation_data(call, 1);
    for (int i = 0; i < 4; i++)
        y[i] += 7 * x[i];
    orr_invocation_complete(call);
    return ORR_OK;
}

static orr_status interior(orr_invocation *call)
{
    (void)call;
    while (exchange.starts <= exchange.interiors)
        sched_yield();
    exchange.interiors++;
    return ORR_OK;
}

static void an_external_operator_overlaps_other_work(void)
{
    for (const char *const *device = devices(); *device; device++) {
        orr_custom *custom;
        exchange.thread = pthread_self();
        exchange.starts = exchange.interiors = 0;
        OK(orr_custom_create_external("halo", start_exchange, test_exchange, &custom));
        const struct rig rig = build(*device, custom);
        OK(orr_custom_create_callback("interior", interior, &custom));
        OK(orr_custom_set_cost(custom, 1e9, 0));
        OK(orr_apply(rig.graph, custom, 1, &rig.x, READ_AND_UPDATE, NULL, 0));
        orr_custom_destroy(custom);
        run_and_check(&rig, 7);

        int ended = 0;
        OK(orr_graph_run(rig.graph));
        CHECK(exchange.starts == 7, "it started outside a wait or a test");
        while (!ended)
            OK(orr_graph_test(rig.graph, &ended));
        CHECK(exchange.starts == 8 && !exchange.strayed, "%s: %d starts", *device, exchange.starts);
        dismantle(&rig);
    }
}

static int sends;
static time_t deadline;

static orr_status send_at_once(orr_invocation *call)
{
    sends++;
    orr_invocation_complete(call);
    return ORR_OK;
}

/* As if the other side answered only once it had been sent something. */
static orr_status receive_after_a_send(orr_invocation *call)
{
    if (sends > 0) {
        sends--;
        orr_invocation_complete(call);
    }
    return time(NULL) > deadline ? ORR_EIO : ORR_OK;
}

/* Packing and unpacking are short enough to share a segment, and the boxes a block. The exchanges
 * form a chain. */
static void nothing_is_held_back_behind_an_external_operator(void)
{
    enum { EXCHANGES = 70, RUNS = 5, SECONDS_TO_HANG = 120 };
    const orr_access writes = ORR_READ_WRITE, reads = ORR_READ;
    for (const char *const *device = devices(); *device; device++) {
        orr_context *context = context_from("device=%s", *device);
        orr_graph *graph = graph_in(context);
        orr_array *state = words(context, 1), *edge = words(context, 1), *boxes = words(context, 2),
                  *inbox, *outbox;
        OK(orr_array_slice(boxes, 0, 0, 1, &inbox));
        OK(orr_array_slice(boxes, 0, 1, 1, &outbox));
        orr_custom *receive, *send;
        OK(orr_custom_create_external("receive", receive_after_a_send, receive_after_a_send,
                                      &receive));
        OK(orr_custom_create_external("send", send_at_once, refuse, &send));
        for (int i = 0; i < EXCHANGES; i++) {
            OK(orr_apply(graph, receive, 1, &inbox, &writes, NULL, 0));
            add_mock(graph, (struct mock){0}, state, edge);
            add_mock(graph, (struct mock){0}, edge, outbox);
            OK(orr_apply(graph, send, 1, &outbox, &reads, NULL, 0));
            add_mock(graph, COUNT, inbox, state);
        }
        deadline = time(NULL) + SECONDS_TO_HANG;
        run_times(graph, RUNS);
        uint32_t wanted = 0;
        for (int i = 0; i < RUNS * EXCHANGES; i++)
            wanted = 3 * wanted + 1;
        CHECK(word_of(state, 0) == wanted, "%s: another value", *device);
        orr_custom_destroy(receive);
        orr_custom_destroy(send);
        orr_graph_destroy(graph);
        DESTROY(state, edge, boxes, outbox, inbox);
        orr_context_destroy(context);
    }
}

static orr_status complete_at_once(orr_invocation *call)
{
    exchange.starts++;
    orr_invocation_complete(call);
    return ORR_OK;
}

static void an_external_operator_obeys_edges_faults_and_loops(void)
{
    for (const char *const *device = devices(); *device; device++) {
        orr_context *context = context_from("device=%s", *device);
        orr_graph *graph = graph_in(context), *body = graph_in(context);
        orr_array *zero = words(context, 1), *out = words(context, 1), *y = words(context, 1);
        orr_custom *custom;
        struct fuse fuse;
        fuse_init(&fuse, context, false);
        OK(orr_custom_create_external("barrier", complete_at_once, refuse, &custom));
        add_fuse(body, &fuse, (struct mock){0}, zero, out);
        OK(orr_apply(body, custom, 0, NULL, NULL, NULL, 0));
        add_mock(body, COUNT, zero, y);
        OK(orr_graph_depend(body, 0, 1));
        OK(orr_graph_depend(body, 1, 2));
        OK(orr_while(graph, NULL, body, 3, NULL));
        exchange.starts = 0;
        run_times(graph, 1);
        fuse_set_level(&fuse, 1);
        OK(orr_graph_run(graph));
        REFUSED(orr_graph_wait(graph), ORR_ESINGULAR, "blew");
        CHECK(exchange.starts == 3 && word_of(y, 0) == 13, "%s: %d starts", *device,
              exchange.starts);
        orr_custom_destroy(custom);
        orr_graph_destroy(graph);
        orr_graph_destroy(body);
        fuse_clear(&fuse);
        DESTROY(zero, out, y);
        orr_context_destroy(context);
    }
}

static void bad_operators_are_refused(void)
{
    orr_context *context = context_from("device=cpu");
    orr_graph *graph = graph_in(context);
    orr_array *x = words(context, 4);
    orr_custom *custom, *on_gpu = adder(NULL, add_on_gpu);
    REFUSED(orr_custom_create("none", NULL, NULL, &custom), ORR_EINVAL, "cpu and cuda is NULL");
    REFUSED(orr_custom_create_external("half", refuse, NULL, &custom), ORR_EINVAL, "test is NULL");
    REFUSED(orr_apply(graph, on_gpu, 1, &x, READ_AND_UPDATE, NULL, 0), ORR_ENODEVICE,
            "adder: it needs a GPU");
    REFUSED(orr_custom_pin(on_gpu, ORR_HOST), ORR_EINVAL, "no function for the host");
    REFUSED(orr_custom_set_cost(on_gpu, -1, 0), ORR_EINVAL, "flops is -1");
    custom = adder(add_on_cpu, add_on_gpu);
    REFUSED(orr_apply(graph, custom, 2, (orr_array *[]){x, x}, READ_AND_UPDATE, NULL, 0),
            ORR_EINVAL, "arrays[1] overlaps arrays[0]");
    REFUSED(orr_apply(graph, custom, 2, (orr_array *[]){x, NULL}, READ_AND_UPDATE, NULL, 0),
            ORR_EINVAL, "arrays[1] is NULL");
    REFUSED(orr_apply(graph, custom, 0, NULL, NULL, NULL, 4), ORR_EINVAL, "params is NULL");
    OK(orr_custom_pin(custom, 0));
    REFUSED(orr_apply(graph, custom, 0, NULL, NULL, NULL, 0), ORR_ENODEVICE, "pinned to GPU 0");
    orr_custom_destroy(custom);
    orr_custom_destroy(on_gpu);
    orr_graph_destroy(graph);
    DESTROY(x);
    orr_context_destroy(context);
}

int main(int argc, char **argv)
{
    return RUN_CASES(
        argc, argv, CASE(an_operator_is_scheduled_and_captured_like_ours),
        CASE(an_operator_can_be_pinned), CASE(one_that_waits_under_capture_is_found_out),
        CASE(one_that_waits_inside_a_loop_is_found_out),
        CASE(a_callback_runs_on_the_host_in_any_context),
        CASE(a_failing_function_ends_the_run_by_name),
        CASE(an_external_operator_overlaps_other_work),
        CASE(nothing_is_held_back_behind_an_external_operator),
        CASE(an_external_operator_obeys_edges_faults_and_loops), CASE(bad_operators_are_refused));
}
