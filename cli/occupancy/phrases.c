#include "cli/occupancy/phrases.h"

#include "cli/support/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

void add_item(phrase *list, const char *format, ...) {
    TEXT_APPEND(list->text, "%s", *list->text ? ", " : "");
    const size_t used = strlen(list->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(list->text + used, sizeof list->text - used, format, arguments);
    va_end(arguments);
}

phrase percent(double fraction) {
    phrase p = {""};
    add_item(&p, "%.3g%%", 100 * fraction);
    return p;
}

phrase counted(int64_t count, const char *noun) {
    phrase p = {""};
    add_item(&p, "%" PRId64 " %s%s", count, noun, text_plural(count));
    return p;
}

phrase resource_words(heddle_resource resource) {
    phrase p = {""};
    add_item(&p, "%s", heddle_resource_name(resource));
    for (char *c = p.text; (c = strchr(c, '_'));)
        *c = ' ';
    return p;
}

int64_t total_shared_bytes(const heddle_kernel *kernel) {
    return kernel->static_shared_bytes + kernel->shared_bytes +
           kernel->shared_bytes_per_thread * kernel->threads;
}

phrase kernel_words(const heddle_kernel *kernel) {
    phrase p = counted(kernel->threads, "thread");
    add_item(&p, "%s", counted(kernel->registers, "register").text);
    if (total_shared_bytes(kernel))
        add_item(&p, "%s of shared memory", counted(total_shared_bytes(kernel), "byte").text);
    if (kernel->barriers > 1)
        add_item(&p, "%" PRId64 " barriers", kernel->barriers);
    if (kernel->carveout != HEDDLE_NO_CARVEOUT)
        add_item(&p, "a carve-out of %" PRId64 "%%", kernel->carveout);
    return p;
}

phrase limit_words(const heddle_occupancy *occupancy) {
    phrase p = {""};
    if (occupancy->reason)
        add_item(&p, "%s (%" PRId64 ", at most %" PRId64 ")", occupancy->reason, occupancy->needed,
                 occupancy->allowed);
    for (heddle_resource each = 0; !occupancy->reason && heddle_resource_name(each); each++)
        if (binds(occupancy, each))
            add_item(&p, "%s", resource_words(each).text);
    return p;
}

phrase change_words(const heddle_kernel *from, const heddle_kernel *to) {
    const struct {
        int64_t from, to;
        const char *noun, *rest;
    } members[] = {
        {from->threads, to->threads, "thread", ""},
        {from->registers, to->registers, "register", ""},
        {from->shared_bytes, to->shared_bytes, "dynamic shared byte", ""},
        {from->shared_bytes_per_thread, to->shared_bytes_per_thread, "shared byte", " per thread"},
        {from->static_shared_bytes, to->static_shared_bytes, "static shared byte", ""},
        {from->barriers, to->barriers, "barrier", ""},
    };
    phrase p = {""};
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (members[i].from != members[i].to)
            add_item(&p, "%s%s", counted(members[i].to, members[i].noun).text, members[i].rest);
    if (from->carveout != to->carveout)
        add_item(&p, "a carve-out of %" PRId64 "%%", to->carveout);
    if (from->opt_in != to->opt_in)
        add_item(&p, "opting in");
    return p;
}
