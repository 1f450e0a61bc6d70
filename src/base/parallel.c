#include "base/parallel.h"

#include "base/memory.h"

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
    int queue_count;
    task_queue queues[MAX_QUEUES];
} task_loop;

static void work(void *argument, int worker) {
    task_loop *loop = argument;
    for (int turn = 0; turn < loop->queue_count; turn++) {
        task_queue *queue = &loop->queues[(worker + turn) % loop->queue_count];
        while (atomic_load_explicit(&queue->next, memory_order_relaxed) < queue->end) {
            const int64_t index = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed);
            if (index < queue->end)
                loop->task(loop->argument, index, worker);
        }
    }
}

/* GNU OpenMP ends the threads that a smaller team leaves out, and starts new ones for the next
 * larger team. So teams keep one size, and spare members idle. */
static int team_size(const int *threads, int jobs) {
    return (int)hd_max(jobs, threads ? *threads : heddle_get_num_threads());
}

/* GCC's translation of `#pragma omp parallel`, which LLVM's and Intel's runtimes also provide.
 * Clang would tie the pragma to those two, and the library could not share PyTorch's threads. */
void GOMP_parallel(void (*member)(void *), void *argument, unsigned members, unsigned flags);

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
    loop.task = task;
    loop.argument = argument;
    loop.queue_count = (int)hd_min(workers, MAX_QUEUES);
    for (int queue = 0; queue < loop.queue_count; queue++) {
        atomic_init(&loop.queues[queue].next, count * queue / loop.queue_count);
        loop.queues[queue].end = count * (queue + 1) / loop.queue_count;
    }
    if (context->pool_function)
        context->pool_function(context->pool, workers, work, &loop);
    else
        openmp_pool(NULL, workers, work, &loop);
}

/* A forked child would wait for ever on its parent's OpenMP threads. With them ended beforehand,
 * each process starts its own at its next parallel region. */
static void end_openmp_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(end_openmp_threads, NULL, NULL);
}
