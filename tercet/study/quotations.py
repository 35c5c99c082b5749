"""Takes withdrawn texts out of the stored versions of the guidelines, which may quote them."""

from collections.abc import Iterable

from tercet.study.folder import Study


def blank_quotations(study: Study, texts: Iterable[str], mark: str) -> None:
    """Write `mark` in the place of each text. A version keeps its name."""
    with study.store.writing() as db:
        db.executemany(
            "UPDATE documents SET content = replace(content, :text, :mark) "
            "WHERE kind = 'guidelines' AND instr(content, :text)",
            [{"text": text, "mark": mark} for text in texts],
        )
