"""Keeps users' text as text in a line of Markdown or LaTeX."""

import re

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&#~$]|(?<=\{)[{%]|(?<=:)/|(?<=www)\.|@")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"*": "{*}", "κ": r"$\kappa$", "α": r"$\alpha$", "’": "'", "“": "``", "”": "''"}
    | {"−": "$-$"}
)


def in_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _CONTROL.sub(" ", text))


def in_latex(text: str) -> str:
    return _CONTROL.sub(" ", text).translate(_LATEX)
