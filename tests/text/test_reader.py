import pytest

from irviz.ir import Module
from irviz.ir.symbols import callee
from irviz.text.reader import read_module
from tests.text.reading import arguments, names, op_named, operand_names, read, value_types


def test_ids_count_from_one_in_source_order():
    module = read("module {\n  func.func @f(%x: i1) {\n    %a, %b = x.y %x\n    return\n  }\n}")
    root, function, op, end = module.walk()
    block = module.blocks_of(function)[0]
    ids = [root.id, *root.regions[0], function.id, block.id, block.arguments[0].id, op.id]
    assert [*ids, *(value.id for value in op.results), end.id] == list(range(1, 10))
    assert (root.line, root.parent, op.line, op.column) == (1, 0, 3, 5)


@pytest.mark.parametrize("text", ["", "// nothing", "x.y", "module {}\nmodule {}", "module {}\nx.y"])
def test_the_root_is_implicit_unless_the_text_is_one_module(text):
    root = read(text).root
    assert (root.id, root.name, root.line, root.text) == (1, "builtin.module", 0, ())


def test_lines_are_those_of_the_whole_file():
    history, problems = read_module("x.y\r\n  x.z %gone\r\n", first_line=40)
    assert [op.line for op in Module(history).walk()] == [0, 40, 41]
    assert [(problem.line, problem.column) for problem in problems] == [(41, 7)]


def test_text_is_cut_around_regions_and_leaves_out_comments_and_the_location():
    module = read(
        "%c = x.c\n"
        "    %r = scf.if %c // why\n"
        "        -> i32 {\n"
        "    ^entry:\n"
        "      x.y\n"
        "    } else { // other\n"
        '    } {a = 1} loc("f.py":1:2)\n'
    )
    op = op_named(module, "scf.if")
    assert op.text == ("%r = scf.if %c\n    -> i32 {", "} else {", "} {a = 1}")
    assert (op.location, op.attributes) == ('loc("f.py":1:2)', (("a", "1"),))
    assert [block.label for block in module.blocks_of(op)] == ["^entry", ""]


def test_repeated_lines_keep_their_own_names_and_locations():
    lines = [f'%v{n + 1} = x.y %v{n} "%v{n}" sizes = [%v{n}] : i8 loc("f":{n}:1)' for n in range(3)]
    lines += [f'%v{n + 1} = x.z %v{n} : i8 loc("f":{n}:1)' for n in range(3, 8)]
    module = read("\n".join(["%v0 = x.start : i8", *lines]))
    for n, op in enumerate(list(module.walk())[2:]):
        assert (op.text, op.location) == ((lines[n].partition(" loc")[0],), f'loc("f":{n}:1)')
        assert operand_names(module, op) == [f"%v{n}"] * (2 if n < 3 else 1)
        assert op.attribute("sizes") == (f"[%v{n}]" if n < 3 else None)


def test_a_line_seen_before_can_still_be_continued():
    module = read("%a = x.a\n%b = x.y %a\n%c = x.y %a\n%d = x.y %a\n  into %b : i8\nx.end %d")
    assert operand_names(module, list(module.walk())[-2]) == ["%a", "%b"]


def test_generic_form_is_exact():
    module = read(
        '"x.f"() ({\n'
        "^a(%x: i1 loc(unknown)):\n"
        '  "x.br"(%x)[^b, ^a] <{p = 1 : i32, "odd name"}> ({}, {\n^c:\n}) {q = [1, 2]} : (i1) -> f32\n'
        "^b:\n"
        '  %r:2 = "plain"() <[1]> : () -> ((i1) -> i1, none)\n'
        "}) : () -> ()"
    )
    first, second = module.blocks_of(op_named(module, "x.f"))
    branch = op_named(module, "x.br")
    assert branch.successors == (second.id, first.id)
    assert branch.properties == (("p", "1 : i32"), ("odd name", "unit"))
    assert branch.attributes == (("q", "[1, 2]"),)
    assert [len(region) for region in branch.regions] == [0, 1]
    assert [value.type for value in branch.results] == ["f32"]
    assert op_named(module, "plain").properties == (("", "[1]"),)
    assert [value.type for value in op_named(module, "plain").results] == ["(i1) -> i1", "none"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("func.func @f() {\n call @f() : () -> ()\n return\n}", "func.func func.call func.return"),
        ("tt.func @f() {\n return\n}", "tt.func tt.return"),
        ("func @f() {\n x.for {\n  %0 = alloc()\n }\n return\n}", "func.func x.for std.alloc func.return"),
        ("x.seq {\n %0 = get\n print %0\n yield\n}", "x.seq x.get x.print x.yield"),
        ("x.a { x.yield } else { %0 = x.b %1 = x.c x.yield %0 }", "x.a x.yield x.b x.c x.yield"),
        ("x.a {\n x.pattern\n} {unit} : i1", "x.a x.pattern"),
        ("x.a {unit.attribute}\nx.b {\n k = 1\n}\nx.c attributes {\n u.v\n}", "x.a x.b x.c"),
        ("%a = x.a\n%b = x.map { arith.addf } ins(%a)", "x.a x.map"),
        ("%a = x.a\n%b = x.reduce(%a init: %a) applies x.add across d = [1] : i1", "x.a x.reduce"),
        ('%a = x.a\n%b = x.operator "onnx.Add"(%a) : (i1) -> i1', "x.a x.operator"),
        ("%a = x.a\nx.dispatch {\n ro %a[0] : i1,\n wo %a[0] : i1\n}", "x.a x.dispatch"),
        ("%a = x.a\nx.b\nins(%a)\nouts(%a)\nto i1\nsizes = [1]\n%c =\n x.c", "x.a x.b x.c"),
    ],
)
def test_where_ops_start_and_what_they_are_called(text, expected):
    assert names(read(text))[1:] == expected.split()


@pytest.mark.parametrize(
    ("header", "operands", "expected"),
    [
        ("x.for %i = %n to %n iter_args(%a = %f)", ["%n", "%n", "%f"], [("%i", "index"), ("%a", "f32")]),
        ("x.for %i = 0 to 4", [], [("%i", "index")]),
        ("x.forall (%i, %j) in (%n, 4)", ["%n"], [("%i", "index"), ("%j", "index")]),
        ("x.nest (%i) : i32 = (%n) to (%n)", ["%n", "%n"], [("%i", "i32")]),
        ("x.reduce ins(%f : f32) (%i: (i1) -> i1)", ["%f"], [("%i", "(i1) -> i1")]),
        ("x.execute with(%f as %i: i8)", ["%f"], [("%i", "i8")]),
        ("x.region(%i = %f : f16)", ["%f"], [("%i", "f16")]),
        ("x.isolated(%f) = (%f: i8, %i: i8)", ["%f"], [("%f", "i8"), ("%i", "i8")]),
        ("x.each over %i of %n clock %later", ["%n", "%later"], [("%i", None)]),
        ("x.fn @g(in %i: i8 {a.b}, out o: i8)", [], [("%i", "i8")]),
    ],
)
def test_headers_bind_arguments(header, operands, expected):
    module = read(f"%n = x.n : index\n%f = x.f : f32\n{header} {{\n  x.use %i\n}}\n%later = x.later")
    op = module.parent_op(op_named(module, "x.use"))
    assert (operand_names(module, op), arguments(module, op)) == (operands, expected)


def test_a_second_region_may_have_the_arguments_of_the_first():
    module = read("%z = x.z : i8\nx.while(%a = %z) cond {\n x.test %a\n} do {\n x.step %a\n}")
    first, second = module.blocks_of(op_named(module, "x.while"))
    assert op_named(module, "x.test").operands == (first.arguments[0].id,)
    assert op_named(module, "x.step").operands == (second.arguments[0].id,)
    assert second.arguments[0].type == "i8"


def test_names_belong_to_their_region():
    module = read("x.a {\n %v = x.b : i1\n x.c %v, %w#0\n} {\n %v = x.d : i2\n x.e %v\n}\n%w = x.f : i3")
    assert module.operand_types(op_named(module, "x.c")) == ["i1", "i3"]
    assert module.operand_types(op_named(module, "x.e")) == ["i2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "func.func private @f(i1, %b: !t {x.y}) -> (i8 {x.z}) attributes {u}",
            {
                "sym_name": '"f"',
                "sym_visibility": '"private"',
                "function_type": "(i1, i7) -> i8",
                "u": "unit",
            },
        ),
        ('x.func @"a b"() {\n}', {"sym_name": '"a b"', "function_type": "() -> ()"}),
        (
            'memref.global "private" constant @g : memref<2xi8, 1> = dense<[1,\n  2]>',
            {
                "sym_name": '"g"',
                "sym_visibility": '"private"',
                "type": "memref<2xi8, 1>",
                "value": "dense<[1, 2]> : tensor<2xi8>",
            },
        ),
        (
            "x.global @g = dense<1> : tensor<!t>",
            {"sym_name": '"g"', "type": "tensor<i7>", "value": "dense<1> : tensor<i7>"},
        ),
        ("x.global @g(4 : i8) : i8", {"sym_name": '"g"', "type": "i8", "value": "4 : i8"}),
        ("%0 = x.constant dense<1.0> : tensor<4 x f32>", {"value": "dense<1.0> : tensor<4xf32>"}),
        ("%0 = x.mlir.constant(1 : index) : i64", {"value": "1 : index"}),
        ("%0 = x.Constant true", {"value": "true"}),
        ("%0 = x.constant #c", {"value": "dense<2> : tensor<1xi7>"}),
        ("%0 = x.get @g : i1", {"symbol": "@g"}),
        ("x.call @a::@b() : () -> ()", {"callee": "@a::@b"}),
        ("x.run target(@a)", {"target": "@a"}),
        (
            "x.y dims = [0] x [1], to = #c {k = [#c]}",
            {"dims": "[0] x [1]", "to": "dense<2> : tensor<1xi7>", "k": "[dense<2> : tensor<1xi7>]"},
        ),
    ],
)
def test_custom_syntax_gives_attributes(text, expected):
    module = read(f"!t = i7\n#c = dense<2> : tensor<1x!t>\n{text}")
    assert dict(list(module.walk())[1].attributes) == expected
    assert module.history.aliases == {"!t": "i7", "#c": "dense<2> : tensor<1x!t>"}


def test_a_reference_leads_to_its_definition():
    module = read("module @m {\n x.global @g : i1\n}\nx.func @f() {\n x.touch @m::@g\n x.launch @f\n}")
    assert callee(module, op_named(module, "x.touch")).name == "x.global"
    assert callee(module, op_named(module, "x.launch")).name == "x.func"


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("x.y %t : tensor<4xf32> -> i8", "i8"),
        ("x.y %t : tensor<4xf32> to tensor<?xf32>", "tensor<?xf32>"),
        ("x.y %t[0] : f32 from tensor<4xf32>", "f32"),
        ("x.y ins(%i : index) outs(%t : tensor<4xf32>)", "tensor<4xf32>"),
        ("x.y %t, %t : tensor<4xf32>", "tensor<4xf32>"),
        ("x.y %t[%i] : tensor<4xf32>, vector<2xf32>", "vector<2xf32>"),
        ("x.y %i : index -> tensor<?xf32>{%i} in !x.buffer{%i}", "!x.buffer"),
        ("x.call @f(%i, %t) : (index, tensor<4xf32>) -> %t", "tensor<4xf32>"),
        ("x.constant @f : (i1) -> i1", "(i1) -> i1"),
        ("x.y\nx.use %r : i5", "i5"),
        ("x.cmpf olt, %t, %t : tensor<4xf32>", "tensor<4xi1>"),
        ("x.load %t[%i] : tensor<4xf32>", "f32"),
        ("llvm.extractvalue %w[1, 0] : !llvm.struct<(i1, array<2 x ptr>)>", "!llvm.ptr"),
        ("x.y : !x.t<a // b>", "!x.t<a // b>"),
        # Each of these has a tempting answer that real ops of its shape prove wrong.
        ("x.y", None),
        ("x.y %t, %i : tensor<4xf32>", None),
        ("x.y %t[%i] : tensor<4xf32>", None),
        ("x.y less, %t, %t : tensor<4xf32>", None),
        ("x.is_empty %t : tensor<4xf32>", None),
        ("x.y %w : !x.box<f32>", None),
        ("x.y : <4 x i8>", None),
        ("x.y async %t : tensor<4xf32>", None),
    ],
)
def test_result_types(op, expected):
    module = read(f"%t = x.t : tensor<4xf32>\n%i = x.i : index\n%w = x.w : !x.box<f32>\n%r = {op}")
    assert value_types(module)["%r"] == expected


def test_lines_that_differ_only_in_a_symbol_each_keep_their_own():
    lines = ["x.load @{} : i32", "x.call @{}() {{also = @z}} : () -> i32", 'x.say "@{} : " : i32']
    text = "".join(f"%{name}{n} = {line.format(name)}\n" for n, line in enumerate(lines) for name in "abc")
    module = read(text + "%end = x.end")
    assert [op.attributes for op in module.children(module.root)][:-1] == [
        *((("symbol", f"@{name}"),) for name in "abc"),
        *((("callee", f"@{name}"), ("also", "@z")) for name in "abc"),
        *((("value", f'"@{name} : " : i32'),) for name in "abc"),
    ]
