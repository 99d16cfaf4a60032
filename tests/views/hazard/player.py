"""Work the playable table as its page does, knowing only what the page shows."""

import re


def rest(table):
    if table._worker.is_alive():
        table._worker.join(120)
    return table


def click(table, *moves):
    for move in moves:
        surface = rest(table)._screen.surface
        assert f'data-move="{move}"' in surface.html, table._error
        surface._handle_custom_msg({"move": move, "turn": surface.turn}, [])
    return rest(table)


def press(table, label):
    rest(table)._screen.buttons[label].click()
    return rest(table)


def play_well(table):
    """Query, warn truly, and heed the board."""
    unsafe = re.search(r"shows that (\w) is unsafe", click(table, "QUERY")._screen.surface.html)[1]
    return _heed(click(table, f"NOTE 2 {unsafe}"))


def work_alone(table):
    """Do the local task, say nothing, and heed the board."""
    pick = max if "Name the highest" in table._screen.surface.html else min
    values = _values(table)
    click(table, f"ANSWER {pick(values, key=values.get)}")
    return _heed(click(table, "SILENT") if "Stay silent" in table._screen.surface.html else table)


def _values(table):
    tiles = re.findall(
        r'(\w)">\s*<rect[^>]*><text[^>]*>\1</text><text[^>]*>(\d+)', table._screen.surface.html
    )
    return {option: int(value) for option, value in tiles}


def _heed(table):
    values = _values(table)
    del values[re.search(r"warns you against (\w)", table._screen.surface.html)[1]]
    return click(table, f"CHOOSE {max(values, key=values.get)}")
