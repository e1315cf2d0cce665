"""`irviz ops --json` writes its own text, and shares facts between ops that are alike."""

import json

import pytest

from irviz.cli import main
from irviz.inputs.opening import open_paths
from irviz.tensors.facts import facts
from tests.support import CASES, CORPUS, SAMPLES, corpus_files

NEARLY_ALIKE = r"""
%a = x.source : tensor<2x3xf32>
%b = x.source : tensor<3x2xf32>
%n, %m = x.sizes : index, index
%0 = tosa.reshape %a : (tensor<2x3xf32>) -> tensor<6xf32>
%1 = tosa.reshape %b : (tensor<3x2xf32>) -> tensor<6xf32>
%2 = tensor.empty(%n) : tensor<?xf32>
%3 = tensor.empty(%m) : tensor<?xf32>
%4 = x.literal(dense<1> : tensor<2xi8>) : tensor<2xi8>
%5 = x.literal(dense<2> : tensor<2xi8>) : tensor<2xi8>
%6 = "x.number"() {value = 1 : i8} : () -> i8
%7 = "x.number"() {value = 2 : i8} : () -> i8
%8 = "x.number"(%7) {value = 2 : i8} : (i8) -> i8
%9 = "x.naïve\"name"(%undefined) : (i8) -> !x.type<"quote\"and\\slash">
"""


def listed(path, capsys):
    main(["ops", "--json", str(path)])
    return json.loads(capsys.readouterr().out)["modules"]


def entry(module, op):
    def values(values):
        return [{"id": value.id, "name": value.name, "type": value.type} for value in values]

    parent, found = module.parent_op(op), json.loads(json.dumps(facts(module, op)))
    return {
        "id": op.id,
        "name": op.name,
        "line": op.line or None,
        "parent": parent and parent.id,
        "operands": [id or None for id in op.operands],
        "arguments": values(value for block in module.blocks_of(op) for value in block.arguments),
        "results": values(op.results),
    } | ({"facts": found} if found else {})


def check(path, capsys):
    modules = [trace.at(0) for trace in open_paths([str(path)]).traces]
    expected = [[entry(module, op) for op in module.walk()] for module in modules]
    assert [module["ops"] for module in listed(path, capsys)] == expected


def test_ops_that_are_nearly_alike_keep_their_own_facts(tmp_path, capsys):
    (path := tmp_path / "a.mlir").write_text(NEARLY_ALIKE, encoding="utf-8")
    check(path, capsys)


def test_the_json_is_what_the_records_say(capsys):
    for path in [*SAMPLES.glob("*.mlir"), *CASES.glob("*.mlir")]:
        check(path, capsys)


@pytest.mark.parametrize("name", corpus_files())
def test_the_same_holds_in_the_corpus(name, capsys):
    check(CORPUS / name, capsys)


@pytest.mark.parametrize(
    ("type", "size"),
    [
        ("tensor<2x3xf32>", {"elements": 6, "bytes": 24}),
        ("!torch.vtensor<[4],bf16>", {"elements": 4, "bytes": 8}),
        ("memref<i1>", {"elements": 1, "bytes": 1}),
        ("tensor<0x?xf32>", {"elements": 0, "bytes": 0}),
        ("tensor<5x!x.opaque>", {"elements": 5, "bytes": None}),
        ("tensor<?xf32>", None),
        ("vector<[4]xf32>", None),
        ("f32", None),
        pytest.param(f"tensor<{'1000000000000000000x' * 300}f32>", None, id="too many digits for JSON"),
    ],
)
def test_each_result_has_its_size(type, size, tmp_path, capsys):
    (path := tmp_path / "a.mlir").write_text(f'%r:2 = "x.op"() : () -> ({type}, tensor<1xi8>)')
    assert listed(path, capsys)[0]["ops"][1]["facts"] == {"sizes": [size, {"elements": 1, "bytes": 1}]}
