"""Random MLIR for the reader's tests: valid modules, damaged ones, and text that is built to be slow."""

import re

TYPES = ["i32", "f32", "index", "tensor<4x?xf32>", "memref<8xi8, 3>", '!x.t<"}", a//b>', "(i1) -> i1"]
ATTRIBUTES = [
    "1 : i32", '"%x // {"', "[1, [2]]", "{k = {}}", "@f::@g", "dense<[1.0]> : tensor<1xf32>",
    "affine_set<(d0) : (d0 >= 0)>", "#x.a<%v, ^b>", "(i1) -> i1",
]  # fmt: skip
SCRAPS = [
    *"{}()[]<>,:=\"\\%^#!@?*-\n\0é", "->", "=>", "//", "{-#", "#-}", "loc(", "%0", "%r:2 = ", "%r#1", "^bb0:",
    "^bb1(%a: i32):", "#a = ", "!t = ", "#a", "!t", "({", "})", "<{", "}>", " to ", " into ", " from ",
    "return", "module {", "func.func @f(", '"x.y"(', "x.y ", "dense<", "tensor<", "memref<", "affine_map<",
    "attributes ", "outs(", "iter_args(", "async ", "private ", "i32", "0", "9" * 30,
    "\n\n", " ", "()", " as ",
]  # fmt: skip


def generic_module(random, size=12):
    """Generic ops with results, groups, regions and attributes, spaced in every way that MLIR allows."""
    lines, scopes = [], [[]]

    def gap():
        return random.choice([" ", " ", " ", "\n", '  // %c { "\n  '])

    def wrapped(types):
        return f"({(',' + gap()).join(types)})"

    def ending(number, results, operands):
        entry = f"{{a{gap()}={gap()}{random.choice(ATTRIBUTES)}}}" if random.random() < 0.5 else ""
        scopes[-1] += [(f"%v{number}#{index}", type) for index, type in enumerate(results)]
        return (
            f"{entry}{gap()}:{gap()}{wrapped(type for _, type in operands)}{gap()}->{gap()}{wrapped(results)}"
        )

    open_ops = []
    for number in range(size):
        visible = [value for scope in scopes for value in scope]
        operands = random.choices(visible, k=random.randrange(3)) if visible else []
        results = random.choices(TYPES, k=random.randrange(3))
        head = f"%v{number}:{len(results)} = " if results else ""
        head += f'"x.op{number % 3}"{wrapped(name for name, _ in operands)}{gap()}'
        if random.random() < 0.3:
            type = random.choice(TYPES)
            lines.append(f'{head}({{{gap()}^bb0(%a{number}:{gap()}{type}):{gap()}"x.first"() : () -> ()')
            open_ops.append((number, results, operands))
            scopes.append([(f"%a{number}", type)])
        else:
            lines.append(head + ending(number, results, operands))
        while open_ops and (random.random() < 0.3 or number == size - 1):
            scopes.pop()
            lines.append("})" + ending(*open_ops.pop()))
    return "".join(line + gap() for line in lines)


def damaged(random, text):
    """The text with a few words dropped, repeated, swapped or put in, or cut off."""
    words = re.findall(r"[\w%^#!@.$]+|\s+|.", text)
    for _ in range(random.randint(1, 6)):
        at = random.randrange(len(words) + 1)
        span = slice(at, at + random.choice([0, 1, 1, 2, 8]))
        words[span] = random.choice(
            [[], [random.choice(SCRAPS)], words[span] * 2, random.choices(words or [""])]
        )
    return "".join(words[: random.randrange(len(words) + 1)] if random.random() < 0.2 else words)


def noise(random, size=40):
    return "".join(random.choices(SCRAPS, k=size))


def repetition(random):
    """A start, a part to repeat, and an end: what finds the places where time is not linear."""
    start = random.choice(
        ["", "%0 = x.y ", "x.y @f(", '"x.y"() ', "x.y {\n", "%0 = x.y : ", "#a = ", "x.y {\n^b("]
    )
    return start + noise(random, random.randrange(2)), noise(random, random.randint(1, 4)), noise(random, 2)
