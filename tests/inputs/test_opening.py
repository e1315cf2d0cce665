import gzip
import io
import random
import subprocess
import sys
import zipfile

import pytest

from irviz.errors import IrvizError, UsageError
from irviz.inputs import decoding
from irviz.inputs.opening import open_paths, open_text
from irviz.store.saving import save
from irviz.trace import Recipe
from tests.support import BIN, CASES, CORPUS, corpus_files, needs_corpus

TEXT = """// RUN: mlir-opt %s -cse
func.func @"größe"(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}
"""


@pytest.fixture
def opened(tmp_path):
    def open_bytes(*contents, name="modèle {}.mlir"):
        paths = [tmp_path / name.format(index) for index in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        return open_paths([str(path) for path in paths])

    return open_bytes


def ops(document):
    return [
        (op.name, op.symbol, op.line, op.operands) for trace in document.traces for op in trace.at(0).walk()
    ]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\r\n").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.rstrip().encode(),
        TEXT.replace(" ", "\xa0").encode(),
        TEXT.replace("%0", "\x1b[1;32m%0\x1b[0m").encode(),
        gzip.compress(TEXT.encode("utf-16")),
    ],
    ids=["BOM", "CRLF", "CR", "CRCRLF", "UTF-16", "no BOM", "no newline", "NBSP", "colours", "gzip"],
)
def test_as_really_saved(opened, data):
    document = opened(data)
    assert ops(document) == ops(open_text(TEXT, "plain"))
    assert document.problems + document.traces[0].problems == []
    assert document.converted == data.startswith(decoding.GZIP)
    assert document.suggestions[0].recipe == Recipe("cse")


def test_another_encoding_is_read_with_a_warning(opened):
    assert [(each.line, each.severity) for each in opened(TEXT.encode("latin-1")).problems] == [
        (2, "warning")
    ]


def test_an_empty_file_is_said_to_be(opened):
    assert [each.message for each in opened(b"\n").problems] == ["the input is empty"]


def test_markdown_keeps_its_line_numbers():
    document = open_text(f"It fails:\n```mlir\n{TEXT}```\n```sh\nls\n```\nand\n```mlir\n{TEXT}", "issue")
    assert [line for name, _, line, _ in ops(document) if name == "func.func"] == [4, 15]
    assert document.converted
    assert [trace.problems for trace in document.traces] == [[], []]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    document = open_paths(["-"])
    assert (document.name, document.path, document.text) == ("<stdin>", None, TEXT)


def test_bytecode(opened):
    data = subprocess.run(
        [BIN / "iree-opt", "--emit-bytecode"], input=TEXT.encode(), capture_output=True
    ).stdout
    assert [op[0] for op in ops(opened(data))] == ["builtin.module", "func.func", "arith.addi", "func.return"]
    with pytest.raises(IrvizError) as raised:
        opened(data[:30])
    assert "modèle" in raised.value.file


def test_a_saved_trace_from_a_file_or_a_pipe(opened, tmp_path, monkeypatch):
    pair = opened(TEXT.encode(), TEXT.replace("addi", "muli").encode())
    save(pair.traces, tmp_path / "saved")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "saved").read_bytes())))
    for path in (str(tmp_path / "saved"), "-"):
        document = open_paths([path])
        assert (document.kind, list(document.traces[0].steps)) == ("trace", list(pair.traces[0].steps))


def test_two_files_are_a_before_and_an_after(opened):
    [step] = opened(TEXT.encode(), TEXT.replace("addi", "muli").encode()).traces[0].steps
    assert step.inferred
    assert [len(ids) for ids in step.changes] == [1, 1, 1, 0]
    with pytest.raises(IrvizError, match="1 in this file and 2 in"):
        opened(TEXT.encode(), b"a.b\n// -----\nc.d\n")
    with pytest.raises(UsageError):
        opened(b"", b"", b"")


def zipped(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, "x")
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "what"),
    [
        (b"\x08\x07\x12\x07pytorch\x1a\x032.1", "an ONNX model"),
        (b"BC\xc0\xde5\x14", "LLVM bitcode"),
        (b"; ModuleID = 'a'\ndefine i32 @f(i32 %a) {\n  %b = add i32 %a, 1\n}", "LLVM IR"),
        (b"HloModule m\n", "XLA HLO"),
        (b"\x1c\0\0\0TFL3", "a TensorFlow Lite model"),
        (b"\x89PNG\r\n", "an image"),
        (zipped("model/data.pkl"), "PyTorch checkpoint"),
        (zipped("a.mlir"), "a zip archive"),
        (b'{"nodes": []}', "JSON"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"import torch\n", "Python source"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"Dear reader,\nhello.\n", "not MLIR"),
        (random.Random(0).randbytes(5000), "a binary file"),
        (bytes(100), "a binary file"),
        (gzip.compress(TEXT.encode())[:-20], "gzip file is damaged"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_other_files_are_named(opened, data, what):
    with pytest.raises(IrvizError, match=what) as raised:
        opened(data)
    assert "modèle" in raised.value.file


@pytest.mark.parametrize("text", ["", "// a comment", "module{}", "%0 = broken (", "func.func @f("])
def test_empty_and_broken_mlir_still_open(text):
    assert len(open_text(text, "x").traces) == 1


@pytest.mark.parametrize(
    "name", ["missing.mlir", "x" * 5000, "", "a\0b"], ids=["missing", "long", "empty", "NUL"]
)
def test_a_file_that_cannot_be_read(name):
    with pytest.raises(IrvizError, match="cannot read"):
        open_paths([name])


def test_a_folder_without_dumps():
    with pytest.raises(IrvizError, match="no dumps"):
        open_paths([str(CASES)])


def test_the_size_limit(opened, tmp_path, monkeypatch):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate(2 * 1024**3 + 1)
    with pytest.raises(IrvizError, match="2 GiB"):
        open_paths([str(tmp_path / "sparse")])
    monkeypatch.setattr(decoding, "MAX_BYTES", 1000)
    assert opened(gzip.compress(b" " * 1000)).kind == "mlir"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b" " * 1001)))
    for attempt in (lambda: opened(gzip.compress(b" " * 1001)), lambda: open_paths(["-"])):
        with pytest.raises(IrvizError, match="2 GiB"):
            attempt()


def test_damaged_logs_raise_only_clear_errors():
    rng = random.Random(2)
    titles = [
        f"// -----// IR Dump {when} P{end} //----- //\n"
        for when in ("Before", "After")
        for end in ("", " Failed")
    ]
    titles += [
        "// *** IR Dump After Pattern Application ***\n",
        "*** IR Dump Before Q *** ('a.b' operation: @f)\n",
    ]
    inner = "  func.func @f(%a: i32) {\n    %0 = a.b %a\n    cf.br ^x\n  ^x:\n  }\n"
    bodies = [
        TEXT,
        "module {\n}\n",
        f"module {{\n{inner}}}\n",
        f"module {{\n  module @m {{\n{inner}  }}\n}}\n",
    ]
    bodies += [
        inner.replace("\n  ", "\n")[2:],
        "func.func private @f()\n",
        "%0 = a.b {\n}\n",
        "module @m {\n}\n",
    ]
    opened = 0
    for _ in range(250):
        log = "".join(rng.choice(titles) + rng.choice(bodies) for _ in range(rng.randint(2, 7)))
        start = rng.randrange(len(log))
        try:
            document = open_text(log[:start] + log[start + rng.randrange(20) :], "log")
        except IrvizError:
            continue
        opened += 1
        for trace in document.traces:
            assert all(list(trace.at(step).walk()) for step in range(len(trace.steps) + 1))
    assert opened > 200


@needs_corpus
@pytest.mark.parametrize("file", corpus_files())
def test_every_corpus_file_opens_as_mlir(file):
    assert open_paths([str(CORPUS / file)]).kind == "mlir"


def test_an_op_with_an_escape_in_its_name_is_mlir(opened):
    assert opened(b'"x.y\\22"() : () -> ()\n').kind == "mlir"


def test_a_name_that_is_not_utf8_is_pointed_out():
    text = '"x.\\C3\\A9"() {a = "\\FF"} : () -> ()\n"x.\\FF"() : () -> ()\n"x.y"() {"\\FE"} : () -> ()'
    problems = open_text(text, "in.mlir").traces[0].problems
    assert [each.line for each in problems if "not UTF-8" in each.message] == [2, 3]


@pytest.mark.parametrize("start", [b"", b"S", b"SQLite format 3", b"PK", b"PK\3\4" + bytes(26) + b"irt"])
def test_a_trace_cut_off_in_its_signature_is_not_taken_for_mlir(tmp_path, start):
    (path := tmp_path / "cut.irtrace").write_bytes(start)
    with pytest.raises(IrvizError, match=r"this trace is damaged: (it is cut short|the file is empty)"):
        open_paths([str(path)])
