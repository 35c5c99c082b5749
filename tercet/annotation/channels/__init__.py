"""The ways in which a round reaches its annotators. A new one is a module and a line here."""

from tercet.annotation.channels.label_studio import LabelStudio
from tercet.annotation.channels.mturk import MTurk
from tercet.annotation.channels.sheets import Sheets
from tercet.annotation.channels.web import Web
from tercet.annotation.channels.web.prolific import Prolific
from tercet.annotation.rounds.channel import Channel
from tercet.core.errors import InputError, listing
from tercet.study.records.rounds import Round

CHANNELS: dict[str, Channel] = {
    one.name: one for one in (LabelStudio(), Web(), Prolific(), Sheets(), MTurk())
}
DEFAULT_CHANNEL = LabelStudio.name


def channel_named(name: str) -> Channel:
    if name not in CHANNELS:
        usable = [one.name for one in CHANNELS.values() if one.kinds]
        raise InputError(f"There is no channel {name!r}.", f"Use one of {listing(usable)}.")
    return CHANNELS[name]


def channel_of(round_: Round) -> Channel:
    return channel_named(round_.via)
