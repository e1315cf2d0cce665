"""What kind of work an op does, judged by the words of its name, so that unknown dialects have kinds too."""

import re
from functools import lru_cache
from typing import Literal

from irviz.ir import traits

Kind = Literal[
    "contraction", "reduction", "elementwise", "cast", "layout", "memory", "control", "constant", "other"
]

_WORDS: dict[Kind, str] = {
    "contraction": r"""
        \w*matmul\w* \w*conv(?:olution|\d?d?|transpose)(?:_\w+)? \w*matvec \w*vecmat \w*mmt4d dot(?:_\w+)?
        mv addb?mm baddbmm gemm contract \w*attention\w* linear fully_connected einsum outerproduct
        (?:\w+_)?(?:w?g?mma|mfma)(?:_\w+)? warp_group_dot
    """,
    "reduction": r"""
        \w*reduc(?:e|tion)\w* \w*pool\w* sum mean amax amin argmax argmin var var_mean \w*softmax
        \w*_norm(?:_\w+)? \w*normalization cumsum scan sort topk
    """,
    "cast": r"""
        \w*cast(?<!broadcast)(?<!shape_cast)(?:ui)? [sz]?ext(?:f|si|ui)? trunc[fi]? fp(?:ext|trunc) [su]itofp
        fpto[su]i fp_to_fp convert convert_element_type to _to_copy (?:to|from)_builtin_tensor \w*quantize
        ptrtoint inttoptr
    """,
    "elementwise": r"""
        (?:add|r?sub|mul|(?:ceil|floor)?div|rem|mod|neg|abs|(?:max|min)(?:imum|num)?|and|x?or)(?:f|[su]?i?)
        f(?:add|sub|mul|div|rem|neg|abs|ma|muladd) [su](?:div|rem) [al]?sh[lr](?:[su]?i|[su])? subtract
        multiply divide remainder negate not (?:logical|bitwise|shift)_\w+ [if]?cmp[if]? compare eq ne lt le
        gt ge equal greater(?:_equal)? less select where mux clamp clip [fi]?pow[fi]? power
        exp(?:2|m1|onential)? log(?:2|10|1p)? r?sqrt square reciprocal a?(?:sin|cos|tan)h? sine cosine atan2
        erf ceil floor round(?:even)? sign sigmoid logistic \w*[rg]elu6? silu elementwise elemwise_\w+ map
        (?:indexed_)?generic
    """,
    "layout": r"""
        \w*transpose \w*trans t permute \w*reshape \w*view (?:expand|collapse)(?:_shape|_dims)? shape_cast
        (?:un)?squeeze (?:un)?flatten split(?:_dim)? \w*broadcast\w* splat \w*slice(?:_static)? concat\w* cat
        \w*pad(?:_nd)? (?:un)?pack tile reverse flip repeat (?:extract|insert)(?:_?element|value)?
        from_elements shuffle \w*gather index(?:_select)? embedding \w*_layout to_device from_device
        contiguous detach identity \w*tuple\w* listconstruct dim size
    """,
    "memory": r"""
        \w*alloc\w* \w*load \w*store \w*copy\w* clone fill transfer_(?:read|write) to_(?:tensor|buffer|memref)
        materialize_in_destination (?:get_)?global addptr getelementptr \w*reg
    """,
    "control": r"""
        func module for forall parallel in_parallel while if case \w*switch condition (?:cond_)?br \w*call\w*
        return yield terminator output execute_region launch\w* instance \w*barrier assert
    """,
    "constant": r"iota arange make_range zeros ones full",
}
_TORCH = re.compile(r"torch\.(?:aten|prims?)\.(\w+?)_?(?:\.|$)")


def plain_name(name: str) -> str:
    """Without its dialect, its overload or its layout: `add`, `conv`."""
    word = torch[1] if (torch := _TORCH.match(name)) else name.rpartition(".")[2]
    return "matmul" if word in ("mm", "bmm") else re.sub(r"(?<=conv)_\dd.*|(?<=pool)ing_.*", "", word[:80])


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> Kind:
    word = plain_name(name).lower()
    is_computed = "pad" in word or (word.endswith("_const") and "pseudo" not in word)
    if name in traits.CONSTANT and not is_computed:
        return "constant"
    if name == "linalg.index":
        return "control"
    found = next(
        (kind for kind, words in _WORDS.items() if re.fullmatch("|".join(words.split()), word)), None
    )
    if found is None and name.startswith("math."):
        return "elementwise"
    return found or ("constant" if name in traits.LEAF and not is_computed else "other")
