// The arrays of one call: checked, made dense, allocated, and written back.
#ifndef BINDING_CALL_H
#define BINDING_CALL_H

#include "array.h"

class Call {
  public:
    // The first array decides the device, the stream and the results' framework; it must outlive
    // the call. `out` is None, an array for the first result, or a tuple with an array or None for
    // each.
    Call(const Array &first, nb::handle out);

    // The array's memory, or that of a dense copy. An absent array gives null.
    void *read(Array array, const Form &form);

    // The same for an array that the run changes, and that is no result.
    void *update(Array array, const Form &form);

    // An array of the same framework that keeps these values, whatever becomes of this one.
    Array copy(const Array &array, const Form &form);

    // Where the next result goes. One that `accumulates` starts from the values of its `out`.
    void *write(const Form &form, bool accumulates = false);

    // The next result is not wanted, and will be None. Gives null.
    void *skip();

    // The caller's array for the next result; absent if there is none.
    Array next_out() const;

    // Runs a Plan of plan.h without the GIL. Gives the result, or a tuple of several.
    template <typename Plan, typename Args> nb::object run(const Plan &plan, const Args &args) {
        const heddle_context context = prepare(plan.workspace_bytes());
        {
            const nb::gil_scoped_release unlocked;
            wait_for_other_streams();
            plan.run(args, context);
            wait_for_the_run();
        }
        return finish();
    }

  private:
    struct Result {
        nb::object array;
        const Framework *given; // the framework of an `out`; null for any other result
    };

    void check(const Array &array, const Form &form);
    void *keep(Array array);
    Array allocate(const Array &like, const Form &form) const;
    Array dense_copy(const Array &array, const Form &form) const;
    void *writable(Array array, const Form &form, bool with_values);

    heddle_context prepare(size_t workspace_bytes);
    void wait_for_other_streams() const;
    void wait_for_the_run() const;
    nb::object finish();

    const Array &first_;
    nb::handle out_;
    void *stream_ = nullptr;
    std::vector<void *> other_streams_; // of arrays of other frameworks
    bool must_wait_ = false;
    std::vector<Array> kept_;
    std::vector<std::pair<Array, nb::object>> write_backs_; // an array, and its dense stand-in
    std::vector<Result> results_;
};

#endif
