"""Generic form: `"name"(operands)[successors] <properties> (regions) {attributes} : type`."""

from irviz.text.reading.forms import Form, read_dictionary
from irviz.text.reading.syntax import Token, find_names, split_words
from irviz.text.reading.type_spelling import TypeSpeller


def read_generic(body: str, values: list[Token], result_count: int, speller: TypeSpeller) -> Form:
    """`body` is the op's text after its name, with its regions empty."""
    form = Form(operands=tuple(range(len(values))))
    words = split_words(body)
    colon = words.index(":") if ":" in words else len(words)
    for word in words[1:colon]:
        if word[0] == "[":
            form.successors = tuple(label.text for label in find_names(word, "^"))
        elif word[0] == "<":
            inside = speller.aliases.resolve(word[1:-1].strip())
            is_dictionary = inside.startswith("{")
            form.properties = read_dictionary(inside, speller.aliases) if is_dictionary else (("", inside),)
        elif word[0] == "{":
            form.attributes = read_dictionary(word, speller.aliases)

    signature = words[colon + 1 :]
    if len(signature) == 1:
        signature = split_words(speller.aliases.resolve(signature[0]))
    if len(signature) != 3 or signature[1] != "->" or not signature[0].startswith("("):
        form.complaint = "expected the op to end with its type, as in ': (i32) -> i32'"
        return form
    inputs, results = speller.spell_list(signature[0]), speller.spell_list(signature[2])
    if len(inputs) == len(values):
        form.operand_types = inputs
    else:
        form.complaint = f"the op has {len(values)} operands, but its type lists {len(inputs)}"
    if result_count in (0, len(results)):
        form.result_types = results
    else:
        form.complaint = f"the op names {result_count} results, but its type lists {len(results)}"
    if None in inputs + results:
        form.complaint = "the op's type lists something that is not a type"
    return form
