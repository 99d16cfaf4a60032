"""Make and grade problem sets, for `osdg homework`. It has no public names.

`problem_sets` makes a set. `marking` has the steps of grading one, and is the place to start
reading. The tests run in the grader's process, in `grading`. They reach a student's code through
`student_process`, which starts `worker` inside the `sandbox`.
"""
