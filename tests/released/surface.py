"""What a caller can rely on in a function or a class, in a form that JSON holds."""

import dataclasses
import inspect


def parameters(function):
    """`name` is required, `name=` is not, and those after `*` go by keyword."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return ["*args"]
    words = []
    for each in found:
        if each.kind is each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        words.append(stars + each.name + "=" * (each.default is not each.empty))
    return words


def fields(kind):
    own = [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return [*own, *getattr(kind, "model_fields", ())]


def breaks(old, new):
    """Why a call that fitted the parameters `old` may not fit `new`."""

    def in_order(words):
        plain = [word.rstrip("=") for word in words]
        return plain[: next((at for at, word in enumerate(plain) if word[0] == "*"), None)]

    names = {word.rstrip("=") for word in new}
    gone = [word for word in old if word != "*" and word.rstrip("=") not in names]
    required = [word for word in new if word[0] != "*" and word[-1] != "=" and word not in old]
    moved = in_order(old) != in_order(new)[: len(in_order(old))]
    return [
        *(f"{word} is gone" for word in gone),
        *(f"{word} is now required" for word in required),
        *["the order has changed"] * moved,
    ]
