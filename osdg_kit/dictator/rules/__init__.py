"""Rules: strategies that can be judged without a model.

`syntax` parses a rule, `rulebook` evaluates a pool's rules on a table, and `solver` finds the table
that obeys them all. `oracle` makes that a tournament, whose reasons come from `explanations`.
"""
