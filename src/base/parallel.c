#include "base/parallel.h"

#include "base/memory.h"

#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_QUEUES = 128 /* more workers than this share queues */
};

typedef struct {
    _Alignas(HD_LINE_BYTES) _Atomic int64_t next;
    int64_t end;
} task_queue;

typedef struct {
    hd_task *task;
    const void *argument;
    femode_t float_mode;      /* the caller's: rounding, and whether denormals count as zero */
    int workers, queue_count; /* there are no queues if each worker has one task */
    task_queue queues[MAX_QUEUES];
} task_loop;

static void begin_loop(task_loop *loop, hd_parallel_step step, const void *argument) {
    loop->task = step.task;
    loop->argument = argument;
    fegetmode(&loop->float_mode);
    loop->workers = (int)hd_min(hd_max(step.workers, 1), step.count);
    loop->queue_count = step.count > loop->workers ? (int)hd_min(loop->workers, MAX_QUEUES) : 0;
    for (int queue = 0; queue < loop->queue_count; queue++) {
        atomic_init(&loop->queues[queue].next, step.count * queue / loop->queue_count);
        loop->queues[queue].end = step.count * (queue + 1) / loop->queue_count;
    }
}

static void take_tasks(task_loop *loop, int worker) {
    if (!loop->queue_count)
        loop->task(loop->argument, worker, worker);
    for (int turn = 0; turn < loop->queue_count; turn++) {
        task_queue *queue = &loop->queues[(worker + turn) % loop->queue_count];
        while (atomic_load_explicit(&queue->next, memory_order_relaxed) < queue->end) {
            const int64_t index = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed);
            if (index < queue->end)
                loop->task(loop->argument, index, worker);
        }
    }
}

/* Each thread has a floating-point mode of its own, and pools do not pass the caller's on. */
static void work(void *argument, int worker) {
    task_loop *loop = argument;
    femode_t own_mode;
    fegetmode(&own_mode);
    fesetmode(&loop->float_mode);
    take_tasks(loop, worker);
    fesetmode(&own_mode);
}

/* GNU OpenMP ends the threads that a smaller team leaves out, and starts new ones for the next
 * larger team. So teams keep one size, and spare members idle. */
static int team_size(const int *threads, int jobs) {
    return (int)hd_max(jobs, threads ? *threads : 1);
}

/* GCC's translations of `#pragma omp`, which LLVM's and Intel's runtimes also provide.
 * Clang would tie a pragma to those two, and the library could not share PyTorch's threads. */
void GOMP_parallel(void (*member)(void *), void *argument, unsigned members, unsigned flags);
void GOMP_barrier(void);

typedef struct {
    heddle_job *job;
    void *argument;
    int count;
} team_jobs;

static void do_share(void *argument) {
    const team_jobs *jobs = argument;
    for (int index = omp_get_thread_num(); index < jobs->count; index += omp_get_num_threads())
        jobs->job(jobs->argument, index);
}

static void openmp_pool(void *threads, int count, heddle_job *job, void *argument) {
    team_jobs jobs = {job, argument, count};
    GOMP_parallel(do_share, &jobs, (unsigned)team_size(threads, count), 0);
}

void hd_default_pool(heddle_context *context, const int *threads) {
    if (context->pool_function)
        return;
    context->pool_function = openmp_pool;
    context->pool = (void *)threads;
}

void hd_parallel_for(const heddle_context *context, int workers, int64_t count, hd_task *task,
                     const void *argument) {
    workers = (int)hd_min(workers, count);
    if (workers <= 1) {
        for (int64_t index = 0; index < count; index++)
            task(argument, index, 0);
        return;
    }
    task_loop loop;
    begin_loop(&loop, (hd_parallel_step){workers, count, task}, argument);
    if (context->pool_function)
        context->pool_function(context->pool, workers, work, &loop);
    else
        openmp_pool(NULL, workers, work, &loop);
}

typedef struct {
    task_loop loops[HD_MOST_PARALLEL_STEPS];
    int count;
} loop_row;

static void do_loops(void *argument) {
    loop_row *row = argument;
    for (task_loop *loop = row->loops; loop < row->loops + row->count; loop++) {
        if (loop > row->loops)
            GOMP_barrier();
        do_share(&(team_jobs){work, loop, loop->workers});
    }
}

void hd_parallel_steps(const heddle_context *context, const hd_parallel_step *steps, int count,
                       const void *argument) {
    loop_row row;
    row.count = 0;
    int workers = 0;
    for (int i = 0; i < count && context->pool_function == openmp_pool; i++) {
        begin_loop(&row.loops[row.count], steps[i], argument);
        workers = (int)hd_max(workers, row.loops[row.count].workers);
        row.count += steps[i].count > 0;
    }
    if (workers > 1)
        GOMP_parallel(do_loops, &row, (unsigned)team_size(context->pool, workers), 0);
    else
        for (int i = 0; i < count; i++)
            hd_parallel_for(context, steps[i].workers, steps[i].count, steps[i].task, argument);
}

/* A forked child would wait for ever on its parent's OpenMP threads. With them ended beforehand,
 * each process starts its own at its next parallel region. */
static void end_openmp_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(end_openmp_threads, NULL, NULL);
}
