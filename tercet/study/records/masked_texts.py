"""A text and its masked form are one item, whichever of them came into the study first."""

from collections.abc import Sequence

from tercet.core.personal import CONTACTS, mask_personal
from tercet.core.text import item_id
from tercet.study.folder import Study
from tercet.study.records.items import loose_hash


def as_held(study: Study, texts: Sequence[str], *, mask: bool) -> list[str]:
    """Return each text in the form in which the study has it, or withdrew it.

    Args:
        mask: whether a text that is new to the study has its personal details masked.
    """
    with study.store.reading() as db:
        withdrawn = {
            key for (key,) in db.execute("SELECT loose_hash FROM items WHERE text IS NULL")
        }

        def is_known(text: str) -> bool:
            row = db.execute("SELECT 1 FROM items WHERE id = ?", (item_id(text),)).fetchone()
            return bool(row) or loose_hash(text) in withdrawn

        def held(text: str) -> str:
            masked = mask_personal(text)
            if masked == text:
                return text
            # Reddit's texts, and those of format-1 studies, have only their contacts masked.
            forms = (text, masked, mask_personal(text, kinds=CONTACTS))
            return next(filter(is_known, forms), masked if mask else text)

        return [held(text) for text in texts]
