/* It submits as graph/submit.c does, and pages as graph/pager.c does. */
#include "simulate/play.h"

#include "graph/cost.h"
#include "graph/load.h"
#include "runtime/alloc.h"
#include "runtime/policies/outlook.h"
#include "runtime/policies/table.h"
#include "runtime/status.h"
#include "simulate/memories.h"
#include "simulate/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As in graph/budget.c. */
enum { SPARED_FRACTION = 16 };

struct lodging { /* of a block */
    starpu_data_handle_t handle;
    bool written;
    uint32_t holders;    /* tasks in flight */
    uint32_t charged_on; /* a set of GPUs */
};

struct job { /* a task in the present run */
    struct player *player;
    const struct task *task;
    unsigned captured_on; /* a bit for each GPU */
    int worker;
    bool direct;
    double end;
};

struct player {
    const struct scenario *scenario;
    const struct request *request;
    int workers[STARPU_NMAXWORKERS], nworkers, gpus; /* the GPUs first */
    unsigned scheduler, scheduler_for[ORR_ARCHS];    /* the latter for tasks of one kind */
    struct orr_outlook *outlook;
    struct lodging *lodgings;
    struct job *jobs;
    struct starpu_task **tasks;
    size_t room, fixed; /* on one device; of that, what cannot be evicted */
    struct orr_load load;
    uint32_t in_flight;
    double last_end;
    starpu_sem_t ended;
    struct orr_failure failure;
};

static orr_status no_memory(void)
{
    return orr_fail(ORR_ENOMEM, "no memory to simulate");
}

static int index_of(const struct player *player, int worker)
{
    int index = 0;
    while (player->workers[index] != worker)
        index++;
    return index;
}

static struct orr_standing standing_of(const struct scenario *scenario)
{
    struct orr_standing standing = {.settles = scenario->hot && scenario->ntasks == 1,
                                    .direct = true};
    for (uint32_t i = 0; standing.settles && i < scenario->nblocks; i++) {
        const struct orr_recorded_buffer *buffer = scenario->blocks[i].buffer;
        standing.on_host += buffer->wrapped && buffer->home != ORR_HOME_GPU;
        standing.on_gpus += buffer->wrapped && buffer->home == ORR_HOME_GPU;
    }
    return standing;
}

static double true_seconds(struct job *job, enum orr_arch arch)
{
    const struct player *player = job->player;
    const struct platform *platform = &player->request->platform;
    const struct task *task = job->task;
    if (arch == ORR_CPU)
        return task->seconds[arch] + platform->cpu_task;
    const bool captured = job->captured_on >> index_of(player, starpu_worker_get_id()) & 1;
    job->direct = captured && player->scenario->ntasks == 1;
    if (job->direct)
        return task->seconds[arch] + orr_round_trip_seconds(true);
    return task->seconds[arch] + platform->gpu_task + ARRAY_SECONDS * task->narrays +
           (task->captured && !captured ? CAPTURE_SECONDS * (double)task->steps.count : 0);
}

static double told_seconds(const struct job *job, enum orr_arch arch)
{
    return orr_told_seconds(job->task->seconds[arch] * job->task->error, arch,
                            standing_of(job->player->scenario));
}

/* StarPU asks the one model both for the policy and, as it runs the task, for how long to wait. */
static double microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *where,
                           unsigned implementation)
{
    (void)implementation;
    const enum orr_arch arch = where->devices[0].type == STARPU_CUDA_WORKER ? ORR_CUDA : ORR_CPU;
    const double seconds = task == starpu_task_get_current() ? true_seconds(task->cl_arg, arch)
                                                             : told_seconds(task->cl_arg, arch);
    return fmax(1e6 * seconds, 2e-3);
}

static void never_called(void *interfaces[], void *argument)
{
    (void)interfaces, (void)argument;
}

static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                        .arch_cost_function = microseconds};

static struct starpu_codelet codelet = {.name = "segment",
                                        .where = STARPU_CPU | STARPU_CUDA,
                                        .cpu_funcs = {never_called},
                                        .cuda_funcs = {never_called},
                                        .cuda_flags = {STARPU_CUDA_ASYNC},
                                        .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                        .model = &model};

static size_t bytes_of(const struct player *player, const struct task *task)
{
    size_t bytes = 0;
    for (uint32_t i = 0; i < task->noperands; i++)
        bytes += player->scenario->blocks[task->operands[i].block].bytes;
    return bytes;
}

static uint32_t devices_to_charge(const struct player *player, const struct task *task,
                                  uint32_t block)
{
    const struct lodging *lodging = &player->lodgings[block];
    if (player->gpus > 0 && !task->runs_on[ORR_CUDA])
        return 0;
    uint32_t devices = player->gpus > 1 ? orr_devices_for(task->gpu, player->gpus) : 1;
    for (int gpu = 0; !lodging->charged_on && gpu < player->gpus; gpu++)
        if (starpu_data_test_if_allocated_on_node(
                lodging->handle, starpu_worker_get_memory_node((unsigned)player->workers[gpu])))
            devices |= UINT32_C(1) << gpu;
    return devices & ~lodging->charged_on;
}

static bool has_room_for(const struct player *player, const struct task *task)
{
    struct orr_load load = player->load;
    for (uint32_t i = 0; i < task->noperands; i++) {
        const uint32_t block = task->operands[i].block;
        orr_load_add(&load, devices_to_charge(player, task, block),
                     player->scenario->blocks[block].bytes);
    }
    return player->fixed + orr_load_greatest(&load) <= player->room;
}

static void admit(struct player *player, const struct task *task)
{
    while (player->in_flight > 0 && !has_room_for(player, task))
        starpu_sem_wait(&player->ended);
    player->in_flight++;
    for (uint32_t i = 0; i < task->noperands; i++) {
        const uint32_t block = task->operands[i].block;
        const uint32_t devices = devices_to_charge(player, task, block);
        player->lodgings[block].holders++;
        player->lodgings[block].charged_on |= devices;
        orr_load_add(&player->load, devices, player->scenario->blocks[block].bytes);
    }
}

static void retire(struct player *player, const struct task *task)
{
    player->in_flight--;
    for (uint32_t i = 0; i < task->noperands; i++) {
        const uint32_t block = task->operands[i].block;
        struct lodging *lodging = &player->lodgings[block];
        if (--lodging->holders > 0)
            continue;
        orr_load_remove(&player->load, lodging->charged_on, player->scenario->blocks[block].bytes);
        lodging->charged_on = 0;
    }
    starpu_sem_post(&player->ended);
}

static void note_end(void *argument)
{
    struct job *job = argument;
    struct player *player = job->player;
    job->end = player->last_end = memories_now();
    job->worker = index_of(player, starpu_worker_get_id());
    if (job->task->captured && job->worker < player->gpus)
        job->captured_on |= 1U << job->worker;
    if (player->scenario->paged)
        retire(player, job->task);
}

static struct starpu_task *create_task(const struct player *player, struct job *job)
{
    const struct task *planned = job->task;
    const bool cpu = planned->runs_on[ORR_CPU], cuda = planned->runs_on[ORR_CUDA];
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->destroy = 0;
    task->where = (cpu ? STARPU_CPU : 0) | (cuda ? STARPU_CUDA : 0);
    task->sched_ctx = cpu && cuda ? player->scheduler : player->scheduler_for[cuda];
    task->priority = planned->priority;
    task->cl_arg = task->epilogue_callback_arg = job;
    task->epilogue_callback_func = note_end;
    if (planned->gpu >= 0 && player->gpus > 1) {
        task->execute_on_a_specific_worker = 1;
        task->workerid = (unsigned)player->workers[planned->gpu];
    }
    task->nbuffers = (int)planned->noperands;
    task->dyn_handles = orr_malloc(planned->noperands, sizeof(starpu_data_handle_t));
    task->dyn_modes = orr_malloc(planned->noperands, sizeof *task->dyn_modes);
    return task->dyn_handles && task->dyn_modes ? task : NULL;
}

static orr_status submit(struct player *player, uint32_t index)
{
    const struct task *planned = player->jobs[index].task;
    struct starpu_task *task = player->tasks[index];
    if (player->scenario->paged)
        admit(player, planned);
    for (uint32_t i = 0; i < planned->noperands; i++) {
        const struct operand *operand = &planned->operands[i];
        struct lodging *lodging = &player->lodgings[operand->block];
        task->dyn_handles[i] = lodging->handle;
        task->dyn_modes[i] = !lodging->written || !operand->reads ? STARPU_W
                             : operand->writes                    ? STARPU_RW
                                                                  : STARPU_R;
        lodging->written = true;
    }
    if (!player->jobs[index].direct)
        starpu_sleep((float)player->request->platform.submit);
    const int error = starpu_task_submit(task);
    if (error)
        return orr_fail(ORR_EDEVICE, "StarPU refused %.64s: %s", planned->name, strerror(-error));
    for (uint32_t i = 0; player->scenario->paged && i < planned->noperands; i++) {
        struct lodging *lodging = &player->lodgings[planned->operands[i].block];
        if (planned->operands[i].spends) {
            starpu_data_invalidate_submit(lodging->handle);
            lodging->written = false;
        }
    }
    return ORR_OK;
}

/* What was on a GPU is on the first, or with none on the host. */
static int home_of(const struct player *player, const struct orr_recorded_buffer *buffer)
{
    if (buffer->home == ORR_HOME_GPU && player->gpus > 0)
        return (int)starpu_worker_get_memory_node((unsigned)player->workers[0]);
    return buffer->home == ORR_HOME_NONE ? -1 : STARPU_MAIN_RAM;
}

/* A wait brings the caller's memory home, and drops its other copies. */
static void bring_home(const struct player *player)
{
    const struct scenario *scenario = player->scenario;
    for (int waits = 0; waits < 2; waits++)
        for (uint32_t i = 0; i < scenario->nblocks; i++) {
            starpu_data_handle_t handle = player->lodgings[i].handle;
            const int home = home_of(player, scenario->blocks[i].buffer);
            if (!scenario->blocks[i].buffer->wrapped || home < 0)
                continue;
            if (!waits)
                starpu_data_fetch_on_node(handle, (unsigned)home, 1);
            else if (starpu_data_acquire_on_node(handle, home, STARPU_RW) == 0)
                starpu_data_release_on_node(handle, home);
        }
}

static orr_status run_once(struct player *player, struct orr_traced_run *run)
{
    const struct scenario *scenario = player->scenario;
    for (uint32_t i = 0; i < scenario->ntasks; i++) {
        const struct orr_list *after = &scenario->tasks[i].after;
        if (!(player->tasks[i] = create_task(player, &player->jobs[i])))
            return no_memory();
        for (size_t p = 0; p < after->count; p++)
            starpu_task_declare_deps_array(player->tasks[i], 1, &player->tasks[after->items[p]]);
    }
    orr_status status =
        player->outlook ? orr_outlook_begin_run(player->outlook, player->tasks) : ORR_OK;
    for (uint32_t i = 0; status == ORR_OK && i < scenario->ntasks; i++)
        status = submit(player, i);
    if (status != ORR_OK)
        return status;
    run->submission = memories_now() - run->start;
    starpu_task_wait_for_all();
    bring_home(player);
    for (uint32_t i = 0; i < scenario->ntasks; i++)
        starpu_task_destroy(player->tasks[i]);
    return orr_failure_raise(&player->failure);
}

/* As in runtime/context.c: a policy that steals gets each kind's tasks apart, and where only GPUs
 * compute, the host's own work goes to the cores in its order. */
static orr_status start_policy(struct player *player)
{
    const struct orr_policy *policy = player->request->policy, *for_host = policy;
    const bool mixed = player->gpus > 0 && player->request->machine.workers[ORR_CPU] > 0;
    const bool gpus_only = player->gpus > 0 && !mixed;
    int *workers = player->workers;
    orr_status status = orr_policy_start(
        policy, workers, gpus_only ? player->gpus : player->nworkers, &player->scheduler);
    player->scheduler_for[ORR_CPU] = player->scheduler_for[ORR_CUDA] = player->scheduler;
    if (status == ORR_OK && gpus_only)
        status = orr_policy_find("eager", &for_host);
    if (status == ORR_OK && (gpus_only || (mixed && policy->steals)))
        status = orr_policy_start(for_host, workers + player->gpus, player->nworkers - player->gpus,
                                  &player->scheduler_for[ORR_CPU]);
    if (status == ORR_OK && mixed && policy->steals)
        status = orr_policy_start(policy, workers, player->gpus, &player->scheduler_for[ORR_CUDA]);
    return status;
}

/* Real workers ask for tasks again and again, and simulated ones sleep until they are woken. The
 * modular policies that draw lots may offer a task to a full queue, and then wake nobody. */
static _Noreturn void *keep_asking(void *argument)
{
    const struct player *player = argument;
    for (;;) {
        starpu_sleep((float)fmax(10e-6, (memories_now() - player->last_end) / 8));
        if (starpu_task_nready() > 0)
            starpu_wake_all_blocked_workers();
    }
}

static bool draws_lots(const struct orr_policy *policy)
{
    return !policy->plugin && strstr(policy->name, "modular-") && strstr(policy->name, "random");
}

static void blame(void *player, orr_status status)
{
    orr_failure_keep(&((struct player *)player)->failure, status);
}

static bool show_graph(struct player *player)
{
    const struct scenario *scenario = player->scenario;
    struct orr_outlook *outlook =
        orr_outlook_create(player->scheduler, scenario->paged, blame, player);
    bool fine = (player->outlook = outlook) != NULL;
    struct orr_survey *survey = fine ? orr_outlook_survey(outlook) : NULL;
    for (const struct task *task = scenario->tasks;
         fine && task < scenario->tasks + scenario->ntasks; task++) {
        const bool captured = task->captured && task->runs_on[ORR_CUDA];
        fine = orr_survey_add_task(survey, task->name,
                                   captured ? CAPTURE_SECONDS * (double)task->steps.count : 0);
        for (uint32_t i = 0; fine && i < task->noperands; i++) {
            const struct operand *operand = &task->operands[i];
            fine = orr_survey_add_access(survey, &player->lodgings[operand->block].handle,
                                         scenario->blocks[operand->block].bytes, operand->reads,
                                         operand->writes);
            if (fine && scenario->blocks[operand->block].buffer->wrapped)
                orr_survey_note_wrapped(survey);
        }
        for (size_t p = 0; fine && p < task->after.count; p++)
            fine = orr_survey_add_edge(survey, task->after.items[p]);
    }
    return fine && orr_survey_seal(survey);
}

/* StarPU would wait for ever for room for a task that cannot fit. */
static orr_status lodge_blocks(struct player *player)
{
    const struct scenario *scenario = player->scenario;
    for (uint32_t i = 0; i < scenario->nblocks; i++) {
        const struct block *block = &scenario->blocks[i];
        const int home = home_of(player, block->buffer);
        player->lodgings[i] =
            (struct lodging){.handle = memories_register(block->bytes, home), .written = home >= 0};
        player->fixed += home > STARPU_MAIN_RAM ? block->bytes : 0;
    }
    for (uint32_t i = 0; i < scenario->ntasks; i++) {
        const struct task *task = &scenario->tasks[i];
        const size_t needed = player->fixed + bytes_of(player, task);
        player->jobs[i] = (struct job){.player = player, .task = task};
        if (scenario->paged && task->runs_on[ORR_CUDA] && needed > player->room)
            return orr_fail(ORR_ENOMEM,
                            "%.64s needs %zu bytes on a GPU, and those of %s have %zu to give",
                            task->name, needed, player->request->platform.name, player->room);
    }
    return ORR_OK;
}

static bool describe(const struct player *player, orr_trace *trace)
{
    const struct request *request = player->request;
    char name[PLATFORM_DESCRIPTION_BYTES];
    platform_put_in_words(&request->platform, &request->machine, name);
    bool fine = orr_trace_describe(trace, request->policy->name, name, true);
    const int used = player->scenario->uses_cores ? player->nworkers : player->gpus;
    for (int i = 0; fine && i < used; i++) {
        const bool gpu = i < player->gpus;
        snprintf(name, sizeof name, gpu ? "GPU %d" : "CPU %d", gpu ? i : i - player->gpus);
        fine = orr_trace_add_worker(
            trace, (struct orr_traced_worker){.name = name, .arch = gpu ? ORR_CUDA : ORR_CPU});
    }
    return fine;
}

/* A task's overhead comes before its steps, and is left out as it is from a real trace. */
static bool trace_task(const struct player *player, uint32_t index, orr_trace *trace)
{
    const struct job *job = &player->jobs[index];
    const struct task *task = job->task;
    const bool gpu = job->worker < player->gpus;
    uint32_t *after = orr_malloc(task->after.count, sizeof *after);
    for (size_t p = 0; after && p < task->after.count; p++)
        after[p] = (uint32_t)trace->ntasks - index + task->after.items[p];
    const struct orr_traced_task traced = {.name = task->name,
                                           .kind = !gpu || !task->captured ? ORR_TASK_STARPU
                                                   : job->direct           ? ORR_TASK_DIRECT
                                                                           : ORR_TASK_REPLAYED,
                                           .worker = (uint32_t)job->worker,
                                           .run = (int32_t)trace->nruns - 1,
                                           .segment = player->scenario->recut ? -1 : (int32_t)index,
                                           .priority = task->priority,
                                           .start = fmax(job->end - task->seconds[gpu], 0),
                                           .end = job->end,
                                           .nsteps = (uint32_t)task->steps.count,
                                           .npredecessors = (uint32_t)task->after.count};
    const bool fine = after && orr_trace_add_task(trace, traced, task->steps.items, after);
    free(after);
    return fine;
}

static bool trace_run(const struct player *player, struct orr_traced_run run, orr_trace *trace)
{
    bool fine = orr_trace_add_run(trace, run);
    for (uint32_t i = 0; fine && i < player->scenario->ntasks; i++)
        fine = trace_task(player, i, trace);
    return fine;
}

static orr_status run_all(struct player *player, orr_trace *trace, struct outcome *outcome)
{
    const struct request *request = player->request;
    const struct ledger *ledger = memories_open(player->room, trace);
    orr_status status = lodge_blocks(player);
    if (status == ORR_OK && orr_outlook_is_wanted(player->scheduler) && !show_graph(player))
        status = no_memory();
    if (status == ORR_OK && trace && !describe(player, trace))
        status = no_memory();
    starpu_pthread_t asker;
    if (draws_lots(request->policy) && starpu_pthread_create(&asker, NULL, keep_asking, player))
        status = no_memory();
    for (int i = 0; status == ORR_OK && i < request->runs; i++) {
        struct orr_traced_run run = {
            .graph = request->graph->name, .start = memories_now(), .hot = player->scenario->hot};
        const size_t moved = ledger->moved;
        status = run_once(player, &run);
        outcome->makespans[i] = memories_now() - run.start;
        outcome->moved = ledger->moved - moved;
        if (status == ORR_OK && trace && !trace_run(player, run, trace))
            status = no_memory();
    }
    outcome->peaks = ledger->peak;
    if (status == ORR_OK && (double)ledger->peak[0] > request->platform.host_memory)
        return orr_fail(ORR_ENOMEM, "the run needs %zu bytes of host memory, and %s has %.0f",
                        ledger->peak[0], request->platform.name, request->platform.host_memory);
    if (status == ORR_OK && trace && (ledger->lost || !orr_trace_finish(trace)))
        return no_memory();
    return status;
}

orr_status play(const struct scenario *scenario, orr_trace *trace, struct outcome *outcome)
{
    /* The workers may look at it until the process ends. */
    static struct player player;
    const size_t memory = (size_t)scenario->request->machine.memory_limit;
    player = (struct player){.scenario = scenario,
                             .request = scenario->request,
                             .lodgings = orr_calloc(scenario->nblocks, sizeof *player.lodgings),
                             .jobs = orr_calloc(scenario->ntasks, sizeof *player.jobs),
                             .tasks = orr_calloc(scenario->ntasks, sizeof(struct starpu_task *)),
                             .room = memory - (scenario->paged ? memory / SPARED_FRACTION : 0)};
    if (!player.lodgings || !player.jobs || !player.tasks)
        return no_memory();
    starpu_sem_init(&player.ended, 0, 0);
    player.gpus =
        (int)starpu_worker_get_ids_by_type(STARPU_CUDA_WORKER, player.workers, STARPU_NMAXWORKERS);
    player.nworkers = player.gpus + (int)starpu_worker_get_ids_by_type(
                                        STARPU_CPU_WORKER, player.workers + player.gpus,
                                        (unsigned)(STARPU_NMAXWORKERS - player.gpus));
    const orr_status status = start_policy(&player);
    return status == ORR_OK ? run_all(&player, trace, outcome) : status;
}
