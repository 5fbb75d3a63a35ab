"""A colour for each backend, and a shape that tells apart those that share one."""

from collections import Counter
from dataclasses import dataclass

from ..tables.records import Comparison
from ..tables.results import OURS

COLOURS = 8  # c0 to c7 in templates/charts.css
# Each is drawn from its centre.
_SHAPES = (
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
    "m-4-4h8v8h-8z",
    "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
    "m0-5.5l5.3 9.5h-10.6z",
    "m0 5.5l5.3-9.5h-10.6z",
    "m-1.8-5h3.6v3.2h3.2v3.6h-3.2v3.2h-3.6v-3.2h-3.2v-3.6h3.2z",
    "m5.5 0l-9.5 5.3v-10.6z",
)


@dataclass(frozen=True)
class Look:
    colour: str  # a CSS class
    shape: str = _SHAPES[0]

    @property
    def marker(self) -> str:
        """The symbol on its own, to stand beside a name."""
        path = f'<path class="mark {self.colour}" d="M6 6{self.shape}"/>'
        return f'<svg width="12" height="12" aria-hidden="true">{path}</svg>'


Palette = dict[str, Look]
NEUTRAL = Look("neutral")


def palette(comparisons: list[Comparison]) -> Palette:
    """By label. A backend's variants share its colour, and the first colour is kept for ours."""
    backends = {case.label: case.backend for record in comparisons for case in record.cases}
    peers = sorted(set(backends.values()) - {OURS})
    first = int(OURS in backends.values())
    colours = {OURS: 0} | {name: first + i % (COLOURS - first) for i, name in enumerate(peers)}
    looks, used = {}, Counter[int]()
    for label in sorted(backends):
        colour = colours[backends[label]]
        looks[label] = Look(f"c{colour}", _SHAPES[used[colour] % len(_SHAPES)])
        used[colour] += 1
    return looks
