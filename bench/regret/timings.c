#include "bench/regret/timings.h"

#include "cli/conv/descriptor.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void write_timings(FILE *file, const field *f, const race_result *result) {
    const heddle_conv_plan *plan = &f->contenders[0].plan;
    const heddle_conv_problem *problem = &plan->request.problem;
    const heddle_cpu *cpu = &plan->target.cpu;
    fprintf(
        file,
        "case %s pass=%d layout=%d cold=%d isa=%d threads=%d cores=%d l1=%ld l2=%ld l3=%ld/%d/%g\n",
        descriptor_format(problem).text, problem->pass, problem->layout, plan->target.cold_weights,
        cpu->isa, plan->target.threads, cpu->cores, cpu->l1.bytes, cpu->l2.bytes, cpu->l3.bytes,
        cpu->l3.cores, cpu->l3.bytes_per_cycle);
    for (int i = 0; i < f->count; i++)
        fprintf(file, "%.4g %d %s\n", result->seconds[i], result->rounds[i],
                f->contenders[i].name.text);
    fflush(file);
}

/* The next number of a line that strtok() has begun. */
static double next_number(void) {
    const char *word = strtok(NULL, " /\n");
    const char *digits = word && strchr(word, '=') ? strchr(word, '=') + 1 : word;
    char *end = NULL;
    const double value = digits ? strtod(digits, &end) : 0;
    if (!digits || *end || !(value >= 0 && value < 1e15))
        errx(2, "a case lacks a number where it has \"%s\"", word ? word : "");
    return value;
}

static field read_case(char *words) {
    conv_layer layer;
    refusal why;
    const char *descriptor = strtok(words, " ");
    if (!descriptor_parse(descriptor, &layer, &why))
        errx(2, "%s: %s", descriptor, why.reason);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    layer.problem.pass = (heddle_conv_pass)next_number();
    layer.problem.layout = (heddle_layout)next_number();
    layer.problem.packed_weights = layer.problem.pass == HEDDLE_CONV_FORWARD;
    options.cold_weights = next_number() > 0;
    cpu.isa = (heddle_isa)next_number();
    cpu.threads = (int32_t)next_number();
    cpu.cores = (int32_t)next_number();
    cpu.l1.bytes = (int64_t)next_number();
    cpu.l2.bytes = (int64_t)next_number();
    cpu.l3.bytes = (int64_t)next_number();
    cpu.l3.cores = (int32_t)next_number();
    cpu.l3.bytes_per_cycle = next_number();
    return field_of(&layer.problem, &options);
}

static void read_candidate(char *line, const field *f, timed_case *c) {
    timing t = {.seconds = strtod(line, &line)};
    t.rounds = (int)strtol(line, &line, 10);
    line[strcspn(line, "\r\n")] = '\0';
    for (int i = 0; i < f->count && c->count < f->count && t.seconds > 0; i++) {
        if (strcmp(f->contenders[i].name.text, line + strspn(line, " ")) == 0) {
            t.index = f->contenders[i].index;
            c->timings[c->count++] = t;
        }
    }
}

void read_timings(const char *path, timed_cases *all) {
    FILE *file = fopen(path, "r");
    if (!file)
        err(2, "%s", path);
    field f = {0};
    char line[1024];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "case ", 5) == 0) {
            free(f.contenders);
            f = read_case(line + 5);
            all->cases = grown(all->cases, all->count, sizeof *all->cases);
            timed_case *c = &all->cases[all->count++];
            memcpy(&c->plan, &f.contenders[0].plan, sizeof c->plan);
            c->timings = allocate((size_t)f.count * sizeof *c->timings);
            c->count = 0;
        } else if (f.count) {
            read_candidate(line, &f, &all->cases[all->count - 1]);
        }
    }
    free(f.contenders);
    fclose(file);
}
