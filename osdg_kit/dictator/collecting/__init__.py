"""From a pool to a run folder of verdicts, by a model or by rules.

Start at `runner`. It makes the folder's header with `settings`, and asks for whatever the journal
lacks. The result is always worked out from the folder, by `folder`, so a resumed run and a loaded
one cannot differ. docs/reference/dictator.md describes the files.
"""
