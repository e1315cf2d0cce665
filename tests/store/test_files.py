"""Saved traces: whole when they are sound, and a clear error when they are not."""

import gzip
import json
import os
import random
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

import irviz
from irviz.cli import main
from irviz.engines.custom_syntax import spell_out
from irviz.engines.recording import record
from irviz.errors import IrvizError
from irviz.inputs.opening import open_paths, open_text
from irviz.store.saving import save
from irviz.text.printer import generic_text, listing
from irviz.trace import Recipe
from tests.engines.oracle import recorded
from tests.support import SAMPLES, load

FORMAT_1 = Path(__file__).with_name("format-1")
"""Written by a release, with its answers. They must open for ever: never write them again."""


def contents(trace):
    steps = range(len(trace.steps) + 1)
    states = [[(op, trace.spelling(op, step)) for op in trace.at(step).walk()] for step in steps]
    source = trace.source.file, trace.source.text, trace.source.line
    facts = trace.engine, trace.exact, trace.recipe, trace.error, trace.problems, trace.history.resources
    return states, source, facts, list(trace.steps), trace.passes, trace.findings, list(trace.attempts)


@pytest.fixture(scope="module")
def traces():
    modules = open_paths([str(SAMPLES / "loops.mlir")]).traces
    traces = [record(module, Recipe("convert-scf-to-cf,canonicalize", max_steps=6)) for module in modules]
    for trace in traces:
        spell_out(trace)
    return [*traces, modules[0]]


@pytest.fixture
def saved(traces, tmp_path):
    save(traces[:1], tmp_path / "good.irtrace")
    return tmp_path / "good.irtrace"


def test_a_trace_comes_back_whole(traces, tmp_path):
    save(traces, tmp_path / "t.irtrace")
    assert [path.name for path in tmp_path.iterdir()] == ["t.irtrace"]
    loaded = load(tmp_path / "t.irtrace")
    assert list(map(contents, loaded)) == list(map(contents, traces))
    assert all(trace.stored for trace in loaded)


def test_sqlite_itself_finds_it_sound(saved):
    with closing(sqlite3.connect(f"{saved.as_uri()}?mode=ro", uri=True)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert list(saved.parent.iterdir()) == [saved]


def test_opening_writes_nothing_beside_it_and_it_can_be_saved_over_itself(traces, saved):
    before = saved.read_bytes(), saved.parent.stat().st_mtime_ns
    (trace,) = load(saved)
    assert (saved.read_bytes(), saved.parent.stat().st_mtime_ns) == before
    saved.with_name("link").hardlink_to(saved)
    save([traces[-1], trace], saved)
    assert contents(trace) == contents(load(saved)[1]) == contents(traces[0])


def test_it_opens_gzipped(traces, saved):
    saved.write_bytes(gzip.compress(saved.read_bytes()))
    assert contents(load(saved)[0]) == contents(traces[0])


def test_a_file_name_that_is_not_utf_8_is_kept(tmp_path):
    name = os.fsdecode(b"caf\xe9.mlir")
    trace = record(open_text("func.func private @f()", name).traces[0], Recipe("cse"))
    save([trace], tmp_path / "t")
    assert load(tmp_path / "t")[0].source.file == name


def test_consent_is_not_handed_on(traces, tmp_path):
    save([replace(traces[0], recipe=Recipe("cse", from_file=True, trusted=True))], path := tmp_path / "t")
    assert not load(path)[0].recipe.trusted
    edit(path, "UPDATE module SET header = replace(header, '\"trusted\": false', '\"trusted\": true')")
    (trace,) = load(path)
    assert trace.stored and not trace.recipe.trusted


def test_a_large_attribute_is_stored_once(tmp_path):
    data = random.Random(0).randbytes(1_000_000).hex()
    trace = recorded(f'"a.b"() {{w = dense<"0x{data}"> : tensor<1000000xi8>}} : () -> ()', "cse")
    save([trace], tmp_path / "one")
    save([trace] * 5, tmp_path / "five")
    assert (tmp_path / "five").stat().st_size < 1.1 * (tmp_path / "one").stat().st_size
    assert contents(load(tmp_path / "five")[4]) == contents(trace)


def test_a_program_may_hold_more_recordings_than_it_may_open_files():
    def open_files():
        return len(list(Path("/proc/self/fd").iterdir()))

    before = open_files()
    held = [irviz.record("func.func private @f()\n", "symbol-dce") for _ in range(100)]
    assert all(trace.steps[0].erased == ["func.func"] for trace in held)
    assert open_files() - before < 200


def edit(path, sql, *parameters):
    """Change a saved trace as someone would who knows the format."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql, parameters)
    data = bytearray(path.read_bytes())
    data[60:64] = zlib.crc32(data[:60] + data[64:]).to_bytes(4)
    path.write_bytes(data)


def test_a_newer_format_is_refused_by_name(saved):
    edit(saved, f"PRAGMA application_id = {int.from_bytes(b'irv' + bytes([99]))}")
    with pytest.raises(IrvizError, match="format 99, which needs a newer irviz"):
        load(saved)


def test_another_database_is_refused(tmp_path):
    edit(tmp_path / "notes.db", "CREATE TABLE notes (text)")
    with pytest.raises(IrvizError, match="a SQLite database, but not a trace"):
        load(tmp_path / "notes.db")


def test_a_view_in_the_file_is_never_run(saved):
    edit(saved, "DROP TABLE page")
    edit(
        saved,
        "CREATE VIEW page AS WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT * FROM n",
    )
    with pytest.raises(IrvizError, match="its tables are not those of a trace"):
        load(saved)


def test_any_changed_bit_and_any_cut_is_noticed(saved):
    good, chance = saved.read_bytes(), random.Random(1)
    for place in [*range(16, 100), *(chance.randrange(100, len(good)) for _ in range(50))]:
        for data in (good[:place], good[:place] + bytes([good[place] ^ 1 << place % 8]) + good[place + 1 :]):
            saved.write_bytes(data)
            with pytest.raises(IrvizError, match=r"damaged|not a trace|newer irviz") as raised:
                load(saved)
            assert raised.value.file == str(saved)


def spoil(rows, chance):
    holder = rows
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], list | dict)) or chance.random() < 0.1:
            numbers = [chance.randrange(60) for _ in range(6)]
            holder[key] = chance.choice([*numbers, -1, None, "x", [], [1], {}, 1.5, 1 << 62])
            return rows
        holder = holder[key]


def test_wrong_rows_under_a_right_checksum_give_an_error_or_an_answer(saved, capsys):
    good, chance, statuses = saved.read_bytes(), random.Random(3), set()
    with closing(sqlite3.connect(saved)) as connection:
        pages = connection.execute("SELECT rowid, rows FROM page").fetchall()
        ((totals,),) = connection.execute("SELECT totals FROM module").fetchall()
    commands = [["steps", "--json"], ["blame", "--json"], ["why", "--line", "7"], ["blame", "--line", "7"]]
    commands += [
        ["patterns"],
        ["passes"],
        ["find", "op:tosa"],
        ["export", "--step", "2", "-o", str(saved.with_suffix(".svg"))],
    ]
    for _ in range(int(os.environ.get("IRVIZ_ROUNDS", 50))):
        saved.write_bytes(good)
        rowid, data = chance.choice(pages)
        if chance.random() < 0.1:
            edit(saved, "UPDATE module SET totals = ?", json.dumps(spoil(json.loads(totals), chance)))
        else:
            rows = spoil(msgspec.msgpack.decode(zlib.decompress(data)), chance)
            edit(
                saved,
                "UPDATE page SET rows = ? WHERE rowid = ?",
                zlib.compress(msgspec.msgpack.encode(rows)),
                rowid,
            )
        statuses.update(main([name, str(saved), *options]) for name, *options in commands)
    assert {0, 1} <= statuses
    assert_only_known_damage(capsys)


def assert_only_known_damage(capsys):
    messages = capsys.readouterr().err
    assert "this trace is damaged: " in messages and "has a bug" not in messages


def edit_rows(path, kind, change):
    with closing(sqlite3.connect(path)) as connection:
        pages = connection.execute("SELECT rowid, rows FROM page WHERE kind = ?", [kind]).fetchall()
    for rowid, data in pages:
        rows = msgspec.msgpack.decode(zlib.decompress(data))
        for row in rows:
            change(row)
        packed = zlib.compress(msgspec.msgpack.encode(rows))
        edit(path, "UPDATE page SET rows = ? WHERE rowid = ?", packed, rowid)


def test_a_contradiction_that_no_query_looks_for_gives_a_message_too(saved, capsys):
    edit_rows(saved, "changes", lambda row: row[1][0][0].clear())  # no step lists the ops that it makes
    assert main(["blame", str(saved), "--line", "9"]) == 1
    message = f"{saved}: error: this trace is damaged, or irviz has a bug: KeyError"
    assert capsys.readouterr().err.startswith(message)
    with pytest.raises(IrvizError, match=re.escape(message)) as raised:
        irviz.open(saved).graph().op(9).blame()
    assert isinstance(raised.value.__cause__, KeyError)


def test_only_a_saved_trace_is_blamed_and_not_for_its_callers_mistake(saved):
    def wrong_folders():
        yield {}["planted"]

    with pytest.raises(KeyError, match="planted"):
        irviz.open(SAMPLES / "loops.mlir").patterns(source=wrong_folders())
    with pytest.raises(TypeError):
        irviz.open(saved).graph("last")


def test_an_op_that_holds_itself_is_not_printed_for_ever(saved, capsys):
    def hold_own_block(row):
        if (fields := row[2]) and fields[2] and fields[5]:
            fields[5] = [[fields[2]]]

    edit_rows(saved, "op", hold_own_block)
    assert main(["print", str(saved), "--step", "2"]) == 1
    assert "holds itself" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["op", "block"])
def test_ops_and_blocks_that_disagree_on_their_nesting_give_an_error_or_an_answer(saved, capsys, kind):
    good, chance, svg = saved.read_bytes(), random.Random(5), str(saved.with_suffix(".svg"))
    with closing(sqlite3.connect(saved)) as connection:
        rowid, data = connection.execute("SELECT rowid, rows FROM page WHERE kind = ?", [kind]).fetchone()
    commands = [["passes"], ["layers"], ["ops", "--users", "%zero"]]
    commands += (["export", "--step", "1", "--view", view, "-o", svg] for view in ("rewrite", "context"))
    for _ in range(int(os.environ.get("IRVIZ_ROUNDS", 12))):
        rows = msgspec.msgpack.decode(zlib.decompress(data))
        records = [fields for _, _, fields in rows if fields]
        if kind == "block":
            chance.choice(records)[0] = chance.randrange(30)
        else:
            one, other = chance.choices([fields for fields in records if fields[5]], k=2)
            one[5] = chance.choice([[], [[chance.randrange(30)]], other[5]])
        saved.write_bytes(good)
        packed = zlib.compress(msgspec.msgpack.encode(rows))
        edit(saved, "UPDATE page SET rows = ? WHERE rowid = ?", packed, rowid)
        assert {main([name, str(saved), *options]) for name, *options in commands} <= {0, 1, 2}
    assert_only_known_damage(capsys)


def answers(path, capsys):
    for command in ("steps", "blame", "patterns"):
        main([command, str(path), "--json"])
    return list(map(json.loads, capsys.readouterr().out.splitlines()))


def includes(ours, theirs):
    """Later releases may add keys."""
    if isinstance(theirs, dict):
        return all(includes(ours[key], value) for key, value in theirs.items())
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(includes, ours, theirs))
    return ours == theirs


@pytest.mark.parametrize("name", sorted(path.name for path in FORMAT_1.glob("*.irtrace")))
def test_format_1_gives_the_answers_that_its_release_gave(name, tmp_path, capsys):
    expected = list(map(json.loads, (FORMAT_1 / name).with_suffix(".jsonl").read_text().splitlines()))
    assert len(expected) == 3 and includes(answers(FORMAT_1 / name, capsys), expected)
    path = tmp_path / name
    path.write_bytes((FORMAT_1 / name).read_bytes())
    save(load(path), path)
    assert list(map(contents, load(path))) == list(map(contents, load(FORMAT_1 / name)))


@pytest.mark.parametrize("path", sorted(FORMAT_1.with_name("format-2").iterdir()), ids=lambda path: path.stem)
def test_format_2_as_it_was_first_written_holds_the_same(path):
    """If this fails, the format has changed and needs a new number."""
    assert list(map(contents, load(path))) == list(map(contents, load(FORMAT_1 / path.stem)))


def test_format_1_keeps_spellings_reasons_and_blobs():
    (trace,) = load(FORMAT_1 / "concat.irtrace")
    lines = [line.text for line in listing(trace.at(2), spelling=lambda op: trace.spelling(op, 2))]
    assert any(line.startswith("%0 = tosa.concat %top, %upper, %lower") for line in lines)
    assert "No rewritable concat operand found." in {attempt.reason for attempt in trace.attempts}
    (trace,) = load(FORMAT_1 / "blob.irtrace")
    assert re.search("(0102){20000}.*0x010000000102", generic_text(trace.at(0)), re.DOTALL)


def test_wrong_rows_of_format_1_give_an_error_or_a_sound_trace(tmp_path):
    chance, outcomes = random.Random(2), set()
    for _ in range(200):
        with (
            zipfile.ZipFile(FORMAT_1 / "concat.irtrace") as old,
            zipfile.ZipFile(tmp_path / "bad", "w") as new,
        ):
            for name in old.namelist():
                rows = list(map(json.loads, old.read(name).splitlines()))
                new.writestr(name, "\n".join(map(json.dumps, spoil(rows, chance) if "/" in name else rows)))
        try:
            (trace,) = load(tmp_path / "bad")
        except IrvizError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        list(trace.attempts)
        for step in range(len(trace.steps) + 1):
            assert trace.caption(step) is not None and list(listing(trace.at(step)))
    assert outcomes == {"read", "refused"}


def test_the_command_line_saves_a_trace_over_itself_unless_steps_would_be_lost(tmp_path):
    (path := tmp_path / "t.irtrace").write_bytes((FORMAT_1 / "loops.irtrace").read_bytes())
    for lossy in (["--module", "1"], ["-p", "cse"]):
        assert main(["steps", str(path), "-o", str(path), *lossy]) == 2
    assert main(["steps", str(path), "-o", str(path)]) == 0 and path.read_bytes().startswith(b"SQLite")
    assert list(map(contents, load(path))) == list(map(contents, load(FORMAT_1 / "loops.irtrace")))
