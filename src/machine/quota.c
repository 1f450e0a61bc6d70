/* The CPU quota of Linux control groups, versions 1 and 2, which hwloc does not report. */
#include "machine/cpu.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads up to two numbers from a file. What is missing, or a word such as "max", gives 0. */
static void read_numbers(const char *folder, const char *name, double numbers[2]) {
    char path[2 * PATH_MAX], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest = NULL;
    numbers[0] = (double)strtoll(line, &rest, 10);
    numbers[1] = (double)strtoll(rest, NULL, 10);
}

static double quota_in(const char *folder) {
    double allowed[2], period[2];
    read_numbers(folder, "cpu.max", allowed);
    if (allowed[0] > 0 && allowed[1] > 0)
        return allowed[0] / allowed[1];
    read_numbers(folder, "cpu.cfs_quota_us", allowed);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return allowed[0] > 0 && period[0] > 0 ? allowed[0] / period[0] : 0;
}

static double tighter(double a, double b) {
    return a == 0 || (b > 0 && b < a) ? b : a;
}

/* Walks from `group` up to the mount itself. In a container that is often the only one of these
 * folders that exists. */
static double quota_above(const char *root, const char *mount, char *group) {
    double quota = 0;
    for (;;) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s%s", root, mount, group);
        quota = tighter(quota, quota_in(folder));
        char *slash = strrchr(group, '/');
        if (!slash)
            return quota;
        *slash = '\0';
    }
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

double hd_cgroup_quota(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups)
        return 0;
    double quota = 0;
    /* Each line is "number:controllers:group". Version 2 lists no controllers. */
    while (fgets(line, sizeof line, groups)) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            quota = tighter(quota, quota_above(root, "/sys/fs/cgroup", group));
        else if (group && lists_cpu(controllers))
            quota = tighter(quota, quota_above(root, "/sys/fs/cgroup/cpu", group));
    }
    fclose(groups);
    return quota;
}
