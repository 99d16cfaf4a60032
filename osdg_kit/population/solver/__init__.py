"""The numerics behind the logit equilibria. Populations are the columns of arrays.

`response` is the map F. `newton` solves F(f) = f, `search` chooses its guesses, `sieve` thins them
out, and `catalogue` keeps the distinct roots. `dynamics` and `basins` follow populations to them.
`continuation` follows one root as a parameter moves, and `curves` finds all such curves.
"""
