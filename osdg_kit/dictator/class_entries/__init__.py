"""A class's entries: reading what was handed in, and keeping the students' names private.

Start at `reader`. It has `forms` or `documents` turn a file into `submissions`, and `assembly` turn
those into a `pool`, with the help of `senders` and `pseudonyms`.

A pool is assembled twice. The second time is when it is given to a run folder, whose `memory` has
the settings that the caller left out, and the pseudonyms that the students had before.
"""
