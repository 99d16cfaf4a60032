"""The site on the paper's pool: its build, its weight, and a slider's move, in headless Chromium.

A lecture's weight is all that it fetches, uncompressed, as it opens, and then when it is read to
its end with no control touched. Each slider is moved to random stops, 60 ms apart, as in a drag.
The clock runs in the page, from the move until the animation frame after the chart is redrawn has
been rendered. Its baseline is the same clock with nothing to draw.

    python -m benchmarks.site [SITE]    # a site that is already built is only measured

The first build is timed beside the release's. A slider is matched with one of the release's by its
lecture and by the names of its panel's controls, and is coarser if it has fewer stops.
"""

import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import numpy as np

from benchmarks import release
from benchmarks.report import report, seconds
from osdg_kit.site.builder import build
from osdg_kit.site.settings import Settings
from tests.browser import chromium
from tests.notebooks.course import COURSE
from tests.site.screens import SCREENS, show_all
from tests.views.saved import unpacked

MOVES = 20

TIME_MOVES = """async (slider, places) => {
    const panel = slider.closest(".osdg-saved");
    const figure = panel.querySelector(".osdg-figure");
    const times = [];
    for (const place of places) {
        const before = slider.value;
        let observer;
        const redrawn = new Promise(done => (observer = new MutationObserver(done)));
        observer.observe(figure, {attributeFilter: ["data-serial"]});
        const start = performance.now();
        if (place !== null) {
            slider.value = Math.round(place * slider.max);
            slider.dispatchEvent(new Event("input"));
            if (slider.value === before) continue;
            await redrawn;
        }
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - start);
        observer.disconnect();
        await new Promise(done => setTimeout(done, 60));
    }
    panel.querySelector(".osdg-bar button").click();
    await new Promise(done => setTimeout(done, 100));
    return times;
}"""


def measure(site):
    rng = np.random.default_rng(0)
    weights, moves, idle, fetched = {}, {}, [], set()
    with chromium(*SCREENS["laptop"]) as page:
        page.on("request", lambda asked: fetched.add(url2pathname(urlsplit(asked.url).path)))
        for path in COURSE:
            fetched.clear()
            page.goto((site / "notebooks" / f"{path.stem}.html").as_uri())
            page.wait_for_load_state("networkidle")
            opened = sum(Path(file).stat().st_size for file in fetched)
            charts = show_all(page)
            weights[path] = opened, sum(Path(file).stat().st_size for file in fetched)
            for number, chart in enumerate(charts, 1):
                chart.evaluate("chart => chart.scrollIntoView({behavior: 'instant'})")
                times = []
                for slider in chart.locator("input[type=range]:enabled").all():
                    times += slider.evaluate(TIME_MOVES, rng.random(MOVES).tolist())
                if times:
                    idle += slider.evaluate(TIME_MOVES, [None] * 2)
                    moves[name := f"{path.name[:2]}, chart {number}"] = times
                    p50, p95 = np.percentile(times, [50, 95])
                    print(f"{p50:4.0f} {p95:4.0f} ms: {name}", file=sys.stderr)
    return weights, moves, idle


def stops(site):
    """How many stops each slider has."""
    counts = {}
    for file in sorted(site.glob("panels/*.js")):
        controls = unpacked(file.read_text(encoding="utf-8")).get("controls", [])
        names = tuple(sorted({control["name"] for control in controls}))
        for control in controls:
            if control["kind"] == "slider":
                key = file.name[:2], names, control["name"]
                counts[key] = max(counts.get(key, 0), len(control["stops"]))
    return counts


def fineness(site, earlier):
    now, before = stops(site), stops(earlier)
    both = sorted(now.keys() & before.keys())
    coarser = [key for key in both if now[key] < before[key]]
    for key in coarser:
        print(f"coarser: {key}, {now[key]} stops and not {before[key]}", file=sys.stderr)
    finer = sum(now[key] > before[key] for key in both)
    result = f"{sum(map(now.get, both)):,}: {finer} sliders finer, {len(coarser)} coarser"
    baseline = f"{sum(map(before.get, both)):,}"
    return f"stops of {len(both)} sliders", result, baseline, "none coarser", not coarser


def main(site):
    rows = []
    if not site.exists():
        course = shutil.copytree(COURSE[0].parent, site.with_name("notebooks"))
        paths = [course / path.name for path in COURSE]
        built = seconds(lambda: build(site, paths, Settings())) / 60
        paths[3].write_bytes(paths[3].read_bytes().replace(b"Guess first", b"First guess"))
        again = seconds(lambda: build(site, paths, Settings()))
        idle = f"with no edit: {seconds(lambda: build(site, paths, Settings())):.0f} s"
        rows.append(("again, after an edit to notebook 03", f"{again:.0f} s", idle, "", None))
        # The release comes last, because it replaces the lectures that the cache holds.
        earlier = site.with_name("release")
        command = f"from osdg_kit.cli import main; print(main(['site', {str(earlier)!r}]))"
        before = seconds(lambda: release.run(command)) / 60
        rows.append(("the build", f"{built:.1f} min", f"{before:.1f} min", "2.5 min", built <= 2.5))
        rows.append(fineness(site, earlier))
    size = sum(file.stat().st_size for file in site.rglob("*") if file.is_file()) / 1e6
    rows.append(("the whole site", f"{size:.0f} MB", "", "100 MB", size < 100))
    weights, moves, idle = measure(site)
    opened, read = np.max(list(weights.values()), axis=0) / 1e6
    stills = f"a notebook of stills: {max(path.stat().st_size for path in COURSE) / 1e6:.1f} MB"
    rows.append(("the heaviest lecture, as it opens", f"{opened:.1f} MB", "", "3 MB", opened <= 3))
    rows.append(("the heaviest, read to its end", f"{read:.1f} MB", stills, "", None))
    every = np.concatenate(list(moves.values()))
    p50, p95 = np.percentile(every, [50, 95])
    name = f"slider to picture, 95th percentile (median) of {len(every):,} moves"
    empty = f"an empty frame: {np.percentile(idle, 95):.0f} ms"
    rows.append((name, f"{p95:.0f} ms ({p50:.0f} ms)", empty, "33 ms", p95 <= 33))
    each = {name: np.percentile(times, 95) for name, times in moves.items()}
    slowest, within = max(each, key=each.get), sum(time <= 33 for time in each.values())
    name = f"the same, on the slowest panel ({slowest})"
    rows.append((name, f"{each[slowest]:.0f} ms", "", "33 ms", each[slowest] <= 33))
    rows.append(("panels within 33 ms", f"{within} of {len(each)}", "", "", None))
    report("The site", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve() if sys.argv[1:] else Path(scratch, "site"))
