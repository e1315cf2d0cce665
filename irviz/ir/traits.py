"""What irviz takes an op to be, judged by its name: `op.name in traits.CONSTANT`.

The patterns follow the habits that dialects share, so they also cover dialects that irviz has never seen.
"""

import re
from functools import lru_cache, partial

MODULE = "builtin.module"
CONVERSION_CAST = "builtin.unrealized_conversion_cast"


class Trait:
    """The op names in which a pattern is found."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._search = lru_cache(maxsize=4096)(partial(re.search, pattern))  # compiled when first asked

    def __contains__(self, name: str) -> bool:
        return self._search(name) is not None


CONSTANT = Trait(r"(?i)[._](?:q?const|constant|literal)(?:$|[._])")
"""With no operands, it is a value written out: `arith.constant`, `tosa.const`, `torch.vtensor.literal`."""

LEAF = Trait(
    CONSTANT.pattern + r"|(?i:const|empty|init_tensor|undef|poison|global|addressof|novalue|\.zero$)"
)
"""With no operands, it gives a value that nothing computed, and is drawn as a chip on its users."""

PLACEHOLDER = Trait(r"(?:^|\.)(?:empty|none|undef|poison)$")
"""A leaf whose name says all there is to say of its value."""

LIST = Trait(r"^torch\.prim\.ListConstruct$")
"""Its result is the list of its operands."""

CAST = Trait(rf"^(?:tensor\.cast|memref\.cast|torch\.tensor_static_info_cast|{re.escape(CONVERSION_CAST)})$")
"""Its result is its operand, with another type."""

CALL = Trait("call")

FLAG = Trait(
    r"(?i)fastmath|overflow|alignment|nontemporal|volatile|^(?:is_?)?(?:exact|disjoint|non_?neg)|roundingmode|tbaa|alias_scopes"
)
"""Of a property's name: it is a promise or a hint, which another kind of op could carry on."""

BOOKKEEPING = Trait(r"[sS]egment_?[sS]izes$|memoized")
"""Of an attribute's name: MLIR derives it from the rest of the op."""

TERMINATOR = Trait(r"(?<![\w$.])(?:[\w$.]*\.)?(?:return|yield|terminator)(?![\w$.])")
"""It ends a region, and hands its operands to the op around it."""

LOOP_CONDITION = Trait(r"\.condition$")
"""It ends the region of a `WHILE` that decides whether to go on."""

CONDITIONAL_BRANCH = Trait(r"(?i)cond")
"""If it has two successors, it takes the first when its condition is true."""

IF = Trait(r"\.if$")

CONDITIONAL = Trait(r"(?:if|switch)$")
"""Its operands choose one of its regions, which have no arguments."""

LOOP = Trait(r"\.(?:for|forall|while|parallel|do_loop|Loop|loop|loop_nest)$")
"""It runs its regions any number of times. Its last operands are the first of the values that it carries."""

WHILE = Trait(r"\.while$")

PARALLEL = Trait(r"\.parallel$")
"""A loop whose results are reductions, which its body doesn't see."""

FORALL = Trait(r"\.forall$")
"""A loop whose terminator has no operands: the ops in that write to the loop's shared arguments."""

KNOWN_CONTROL_FLOW = Trait(r"^(?:scf|affine|memref|stablehlo|mhlo|torch|emitc)\.")
"""If its name says that it is a loop or a conditional, it hands values on as `scf` does, and does no more."""

SEQUENTIAL_LOOP = Trait(r"\.(?:for|while|Loop)$")
"""One iteration ends before the next begins."""

RUNS_ONCE = Trait(r"\.(?:execute_region|alloca_scope)$")

SYMBOL_TABLE = Trait(r"module$")

HOLDS_PROGRAM = Trait(r"module|func$|^(?:flow|stream|hal)\.(?:executable|dispatch\.region)")
"""It is a function, or something that functions are kept in."""

GENERIC = Trait(r"^linalg\.(?:indexed_)?generic$")

DIM = Trait(r"^(?:tensor\.dim|memref\.dim|torch\.aten\.size\.int)$")
"""Its result is the size of its first operand, in the dimension that its second gives."""

SIMPLE_REDUCTION = Trait(
    r"(?i)\.(?:multi_)?reduc(?:e|tion)(?:_?(?:sum|max|min|prod\w*|all|any))?$|\.(?:sum|amax|amin)\b"
)
"""It does one operation, or one run of its body, for each element of its input."""

SIZED_BY_OPERANDS = Trait(
    r"^(?:(?:flow\.)?tensor\.(?:empty|splat)|tensor\.generate|linalg\.init_tensor|bufferization\.alloc_tensor"
    r"|memref\.(?:alloca?|view)|gpu\.alloc)$"
)
"""Its `index` operands are the sizes of its result's `?`s, in order."""

STARTS_FOLDED = Trait(
    r"^(?:linalg|tensor|stablehlo|mhlo|iree_linalg_ext|tm_tensor)(?!.*\.(?:while|if|case)$)\."
)
"""Its regions compute one element of a tensor, so they are drawn closed until the user opens them."""

# What ops do to buffers. One that takes a buffer and has none of these traits may read and write it.

ALLOCATION = Trait(r"[._](?:re)?alloc(?:a|ate)?$|^bufferization\.clone$|^spirv\.Variable$")
"""Its result is a new buffer: `memref.alloc`, `llvm.alloca`, `ttg.local_alloc`."""

COPY = Trait(
    r"^(?!torch\.)[\w.]*[._](?:copy|memcpy|memmove|dma_start)(?:$|[._])"
    r"|^bufferization\.(?:clone|materialize_in_destination)$"
)
"""It copies the contents of one buffer to another: `memref.copy`, `linalg.copy`, `gpu.memcpy`."""

COPY_FROM_FIRST = Trait(r"^(?:memref\.copy|bufferization\.materialize_in_destination)$")
"""It overwrites all of its second operand with its first."""

COPY_TO_FIRST = Trait(r"^(?:gpu\.memcpy|llvm\.intr\.mem(?:cpy|move))$")
"""It writes some of the first buffer that it takes from the second."""

READ = Trait(
    r"^(?:memref|affine|vector|llvm|tt|ttg|gpu|amdgpu|emitc|fir|ptr|spirv|util|ml_program|flow|iree_tensor_ext)\."
    r"(?:\w+\.)*(?:\w+_|masked|expand)?(?:[lL]oad(?:_const|_matrix)?|gather|transfer_read)$"
    r"|^bufferization\.to_tensor$|^nvgpu\.ldmatrix$|^vector\.print$"
)
"""It reads the buffer that it takes, and writes none."""

WRITE = Trait(
    r"^(?:memref|affine|vector|llvm|tt|ttg|gpu|amdgpu|emitc|fir|ptr|spirv|util|ml_program|flow|iree_tensor_ext)\."
    r"(?:\w+\.)*(?:\w+_|masked|compress)?(?:[sS]tore(?:_matrix)?|scatter|transfer_write|memset)$"
)
"""It writes some of the buffer that it takes, and reads none."""

ADDRESS_FIRST = Trait(r"^(?:tt|spirv)\.")
"""Such a write takes its address before its value. Any other takes it after."""

WHOLE_VIEW = Trait(
    r"^memref\.(?:cast|memory_space_cast|expand_shape|collapse_shape|transpose|assume_alignment)$"
    r"|^bufferization\.to_(?:buffer|memref|tensor)$"
)
"""Its result is all of its operand's memory."""

VIEW = Trait(
    WHOLE_VIEW.pattern + r"|^memref\.(?:subview|view|reinterpret_cast|extract_strided_metadata)$"
    r"|^(?:arith|llvm)\.select$|^vector\.type_cast$|^spirv\.\w*AccessChain$|^ttg\.(?:memdesc_\w+|convert_layout)$"
    r"|^llvm\.(?:getelementptr|bitcast|addrspacecast|insertvalue|extractvalue)$"
    r"|^tt\.(?:addptr|advance|splat|broadcast|expand_dims|reshape|trans|bitcast|make_tensor_\w+)$"
    rf"|^{re.escape(CONVERSION_CAST)}$"
)
"""Its result is some of its operands' memory, which it doesn't touch."""

NO_ACCESS = Trait(
    r"^(?:arith|math|index|tensor|tosa|stablehlo|mhlo|torch|torch_c|comb)\."
    r"|^(?:memref|gpu|ttg|bufferization)\.(?:dim|rank|prefetch|(?:local_)?dealloc)$|^affine\.prefetch$"
    r"|^llvm\.(?:icmp|intr\.lifetime\.\w+)$"
)
"""It neither reads nor writes the contents of a buffer."""

STRUCTURED = Trait(r"^(?:linalg|iree_linalg_ext|tm_tensor)\.(?!yield|index)")
"""It reads its `ins` and writes its `outs`."""

OVERWRITES = Trait(
    r"^linalg\.(?:fill|copy|transpose|broadcast|map|elementwise|add|sub|mul|div|max|min|powf|select"
    r"|abs|ceil|floor|round|exp|log|negf|reciprocal|sqrt|rsqrt|square|tanh|erf)$"
)
"""It writes all of its `outs`, whatever they held."""

GLOBAL = Trait(r"global|addressof")
"""It defines a global variable, or refers to one by its symbol."""

TAKES_ADDRESS = Trait(r"pointer_as_index$|ptr_?to_?int$")

BUFFER_TYPE = Trait(
    r"^memref<|![\w.]*\.(?:ptr|memdesc|tensordesc|tensor_desc|buffer|buffer_view|ref|lvalue|dispatch\.tensor)\b"
    r"|^!llvm\.(?:struct|array)<.*\bptr\b"
)
"""Of a type: its values refer to memory."""

HANDLE_TYPE = Trait(r"^!(?!(?:torch|llvm|tosa|hw|seq)\.)")
"""Of a type: it may be a handle or a token, which stands for the buffer that it was made from."""
