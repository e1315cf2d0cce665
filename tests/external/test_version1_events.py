"""Events files of version 1 still open.

irviz 0.1.0's recorder wrote each `version1/NAME.events` in mlir-opt-22. `NAME.json` is what that irviz made
of it: for each module, the listing of `irviz steps --json` and the generic IR of every step.
"""

import gzip
import json
import tracemalloc
from pathlib import Path

import pytest

from irviz.errors import IrvizError
from irviz.inputs.opening import open_paths
from irviz.text.printer import generic_text
from tests.external.support import HERE
from tests.support import irviz

FOLDER = HERE / "version1"


@pytest.mark.parametrize("name", ["folds", "conversion", "failed-conversion", "two-modules", "crash"])
def test_it_has_the_steps_and_the_ir_that_it_had(name):
    file, expected = FOLDER / f"{name}.events", json.loads((FOLDER / f"{name}.json").read_text())
    listed = json.loads(irviz("steps", file, "--json").stdout)["modules"]
    for then, now, trace in zip(expected, listed, open_paths([str(file)]).traces, strict=True):
        pairs = zip(then["steps"], now["steps"], strict=True)
        assert [{key: new[key] for key in old} for old, new in pairs] == then["steps"] != []
        assert (now["error"], now["findings"]) == (then["error"], then["findings"])
        assert [generic_text(trace.at(number)) for number in range(len(trace.steps) + 1)] == then["ir"]


def test_a_file_cut_short_or_damaged():
    whole, file = (FOLDER / "folds.events").read_bytes(), Path("run.events")
    file.write_bytes(whole[: whole.rindex(b'["replaced"') + 5])
    [trace] = open_paths([str(file)]).traces
    assert trace.steps and "stopped in pass canonicalize, while trying pattern AddIAddConstant" in trace.error
    for damaged, message in [
        (whole.replace(b'["text",3,', b'["text",-3,'), "damaged"),
        (whole.replace(b'["walked"]', b"rubbish"), "damaged"),
        (whole.partition(b"\n")[0] + b"\n", "ran no pass"),
    ]:
        file.write_bytes(damaged)
        with pytest.raises(IrvizError, match=message):
            open_paths([str(file)])


@pytest.mark.parametrize(
    "data",
    [
        b'["irviz-events",1,"opt"]\n["walk",1]\n',
        b'["irviz-events",2,1,4096]\n["module","opt",[]]\n["text",1,"a.b"]\n["input",1]\n',
    ],
    ids=["1", "2"],
)
def test_a_module_whose_start_lacks_a_field_is_not_passed_over(data, tmp_path):
    (file := tmp_path / "run.events").write_bytes(data)
    with pytest.raises(IrvizError, match="damaged"):
        open_paths([str(file)])


@pytest.mark.parametrize("version", [1, 2])
def test_only_a_part_of_a_file_is_in_memory(version, tmp_path):
    file, padding = tmp_path / "run.events", b'["text",999999,"%s"]\n' % (b"x" * 10_000) * 2000
    if version == 1:
        file.write_bytes(gzip.compress((FOLDER / "folds.events").read_bytes() + padding, 1))
    else:
        lines = b'["module","opt",[]]\n["text",1,"a.b"]\n["op",1,1,[],[],0,0,[],[],0]\n["input",1,0]\n'
        file.write_bytes(b'["irviz-events",2,1,%d]\n' % (2 * len(padding)) + lines + padding)
    open_paths([str(FOLDER / "folds.events")])  # imports what it needs
    tracemalloc.start()
    try:
        [trace] = open_paths([str(file)]).traces
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert trace.exact and not trace.error and peak < len(padding) / 2
