"""Follows SGR sequences, so that a cell's style can be written out again."""

from collections.abc import Sequence

# A style maps each attribute to its SGR parameters. The keys sort in the order Herdr writes them.
_CANCELS = {
    22: ("1", "2"),
    23: ("3",),
    24: ("4",),
    25: ("5",),
    27: ("7",),
    28: ("8",),
    29: ("9",),
    39: ("fg",),
    49: ("ground",),
}


def restyle(style: dict[str, str], parameters: Sequence[int]) -> dict[str, str]:
    """The style that one SGR sequence leaves."""
    style, rest = dict(style), list(parameters or [0])
    while rest:
        code = rest.pop(0)
        layer = "fg" if code // 10 in (3, 9) else "ground"
        if code == 0:
            style.clear()
        elif code < 10:
            style[str(code)] = str(code)
        elif code in _CANCELS:
            style = {key: value for key, value in style.items() if key not in _CANCELS[code]}
        elif code in (38, 48):
            count = 2 if rest[:1] == [5] else 4
            style[layer] = ";".join(map(str, [code, *rest[:count]]))
            del rest[:count]
        elif code // 10 in (3, 4, 9, 10):
            colour = code % 10 + (8 if code >= 90 else 0)
            style[layer] = f"{38 if layer == 'fg' else 48};5;{colour}"
    return style
