/* Both C and C++. */
#include <heddle/heddle.h>
#include <stdio.h>

HEDDLE_BEGIN_DECLARATIONS
int hd_parallel_for = 2; /* a name that the library has inside */
HEDDLE_END_DECLARATIONS

int main(void) {
    float x[3 * 3] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, weight[2 * 2] = {1, 0, 0, 1}, y[2 * 2];
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.in_channels = problem.out_channels = 1;
    problem.height.input = problem.width.input = 3;
    problem.height.kernel = problem.width.kernel = hd_parallel_for;
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = x;
    args.weight = weight;
    args.y = y;

    heddle_conv_plan *plan = NULL;
    if (heddle_conv_plan_create(&problem, NULL, &plan) || heddle_conv_run(plan, &args, NULL)) {
        puts(heddle_error_message());
        return 1;
    }
    printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    heddle_conv_plan_free(plan);
    return 0;
}
