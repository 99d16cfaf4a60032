"""Random pools of rules, and a slow oracle for them that shares no code with the package.

A rule here is a tree: True, False, ("shares", X, Y), ("not", a), ("and", a, b) or ("or", a, b).
"""

from itertools import product

from osdg_kit.dictator import Strategy


def pool_of(rules):
    return [Strategy(name, rule=rule) for name, rule in rules.items()]


def random_tree(rng, names, size, negation=0.25):
    if rng.random() < negation:
        return ("not", random_tree(rng, names, size, negation / 2))
    if size > 1:
        left = rng.randint(1, size - 1)
        parts = (random_tree(rng, names, part, negation) for part in (left, size - left))
        return (rng.choice(["and", "or"]), *parts)
    if rng.random() < 0.08:
        return rng.random() < 0.5
    return ("shares", *(rng.choice(["me", "them", "them", rng.choice(names)]) for _ in "XY"))


def written(tree):
    match tree:
        case bool():
            return "share" if tree else "take"
        case ("shares", *players):
            return "shares({}, {})".format(
                *(p if p in ("me", "them") else f'"{p}"' for p in players)
            )
        case ("not", part):
            return f"not {written(part)}"
        case (word, left, right):
            return f"({written(left)} {word} {written(right)})"


def evaluate(tree, cell, known):
    """True, False or None, and with None the cells that it still waits on."""
    match tree:
        case bool():
            return tree, set()
        case ("shares", *players):
            asked = tuple({"me": cell[0], "them": cell[1]}.get(p, p) for p in players)
            return (known[asked], set()) if asked in known else (None, {asked})
        case ("not", part):
            value, waits = evaluate(part, cell, known)
            return None if value is None else not value, waits
        case (word, *parts):
            (a, first), (b, second) = (evaluate(part, cell, known) for part in parts)
            if (word == "or") in (a, b):
                return word == "or", set()
            return (None, first | second) if None in (a, b) else (a, set())


def brute_force(trees, prefer):
    """The verdicts, the open cells, the paradoxes, and the size of the largest loop."""
    cells = sorted(product(trees, trees))
    known, paradoxes, missing, largest = {}, set(), set(), 0

    def read(cell, table):
        return evaluate(trees[cell[0]], cell, table)

    def follow():
        while new := {
            c: read(c, known)[0] for c in cells if c not in known and read(c, known)[0] is not None
        }:
            known.update(new)
        return [cell for cell in cells if cell not in known and cell not in missing]

    opened = left = follow()
    while left:
        reach = {cell: read(cell, known)[1] for cell in left}
        for via, cell in product(left, left):
            if via in reach[cell]:
                reach[cell] |= reach[via]
        group = sorted(min(((reach[cell] | {cell}) - missing for cell in left), key=len))
        if any(reach[cell] & missing for cell in group):
            missing.update(group)
        else:
            largest = max(largest, len(group))
            tries = product((prefer, not prefer), repeat=len(group))
            for values in sorted(tries, key=lambda values: -values.count(prefer)):
                table = known | dict(zip(group, values, strict=True))
                if all(read(cell, table)[0] == table[cell] for cell in group):
                    known = table
                    break
            else:
                paradoxes.update(group)
                missing.update(group)
        left = follow()
    return known, set(opened), paradoxes, largest
