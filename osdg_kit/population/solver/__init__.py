"""The numerics behind the logit equilibria. Populations are the columns of arrays.

`response` is the map F. `newton` solves F(f) = f, `search` chooses its guesses, and `catalogue`
keeps the distinct roots. `dynamics` and `basins` follow populations to them. `continuation` follows
one root as a parameter moves, and `curves` finds all such curves.

Some words recur:

- The *sharpness* is β times the range of the payoffs.
- A *case* is one candidate for a bloc. Without a scan of blocs, every population is in case 0.
- A point's *index* is the sign of det(I − Jacobian). The indices of all the points sum to 1.
- A *slice* is a family of responses at one value of its parameter.
"""
