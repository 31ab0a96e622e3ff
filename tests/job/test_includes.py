"""No module of src includes itself, however indirectly. A module is NAME.c with NAME.h."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from harness import ROOT

Graph = dict[str, set[str]]


def read_includes(folder: Path) -> Graph:
    """The other modules that each module includes."""
    graph: Graph = {}
    for path in sorted(folder.rglob("*.[ch]")):
        module = str(path.relative_to(folder).with_suffix(""))
        included = re.findall(r'^#include "(.+)\.h"', path.read_text("utf-8"), re.MULTILINE)
        graph.setdefault(module, set()).update(set(included) - {module})
    return graph


def find_circles(graph: Graph) -> list[str]:
    """Cuts one include of each circle that it finds, until none is left."""
    remaining = {module: sorted(included) for module, included in graph.items()}
    circles: list[str] = []
    while True:
        try:
            TopologicalSorter(remaining).prepare()
            return circles
        except CycleError as error:
            circle = error.args[1][::-1]
            circles.append(" -> ".join(circle))
            remaining[circle[0]].remove(circle[1])


def test_a_circle_through_a_source_file_is_found(tmp_path: Path) -> None:
    for name, included in {"a.c": "ab", "a.h": "", "b.h": "c", "c.h": "a", "d.c": "a"}.items():
        (tmp_path / name).write_text("".join(f'#include "{each}.h"\n' for each in included))
    assert find_circles(read_includes(tmp_path)) == ["a -> b -> c -> a"]


def test_src_has_no_circle_of_includes() -> None:
    graph = read_includes(ROOT / "src")
    assert "base/error" in graph["rows/source"]
    circles = find_circles(graph)
    assert not circles, "\n".join(circles)
