"""The settings of the baseline, MTL and RL-MTL on frozen features."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tercet.modeling.corpus import Corpus
from tercet.modeling.settings import PretrainedSettings

# What the authors' code uses. A setting that is given outranks it.
PAPER = {
    "learning_rate": 3e-5,
    "epochs": 200,
    "batch_size": 64,
    "max_batches": 300,
    "standardise": False,
    "balance": False,
    "neighbour_epochs": 200,
    "episodes": 100,
    "final_epochs": 100,
    "reward": "level",
    "episode_optimiser": "adam",
    "agent_optimiser": "adadelta",
    "agent_learning_rate": 3e-5,
}


class FrozenSettings(PretrainedSettings):
    """For the single-task baseline."""

    model: str = Field("google-bert/bert-base-uncased", min_length=1)
    preset: Literal["paper"] | None = None
    pooling: Literal["first", "mean", "max", "last"] = "mean"
    max_length: int = Field(128, ge=8)
    batch_size: PositiveInt = 32
    max_batches: PositiveInt | None = None
    epochs: PositiveInt = 15
    learning_rate: PositiveFloat = 3e-4
    standardise: bool = True
    balance: bool = True
    target: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("preset") != "paper":
            return values
        return {name: value for name, value in PAPER.items() if name in cls.model_fields} | values

    @property
    def named_tasks(self) -> tuple[str, ...]:
        return (self.target.lower(),) if self.target else ()

    def scored_tasks(self, corpus: Corpus) -> list[str]:
        return list(self.named_tasks) or corpus.target_tasks()

    def deciding_tasks(self, corpus: Corpus) -> list[str]:
        return self.scored_tasks(corpus)

    @property
    def passes(self) -> float:
        return self.epochs


class MtlSettings(FrozenSettings):
    max_neighbour: PositiveInt | None = None
    neighbour_epochs: PositiveInt = 1

    @property
    def neighbour_cap(self) -> int | None:
        return self.max_neighbour

    @property
    def passes(self) -> float:
        return (self.epochs + self.neighbour_epochs) / 2


class RlSettings(MtlSettings):
    select: Literal["agent", "all", "random"] = "agent"
    from_mtl: bool = True
    episodes: PositiveInt = 20
    final_epochs: NonNegativeInt = 3
    reward: Literal["gain", "level"] = "gain"
    episode_optimiser: Literal["sgd", "adam"] = "sgd"
    episode_learning_rate: PositiveFloat | None = None
    agent_optimiser: Literal["natural", "adadelta"] = "natural"
    agent_learning_rate: PositiveFloat = 0.3

    @model_validator(mode="after")
    def _check_batches(self) -> Self:
        if self.max_batches == 1:
            raise ValueError("rewards are compared between batches, and max_batches is 1")
        return self

    def episode_rate(self, width: int) -> float:
        """A step of plain descent moves the output further, the more features there are."""
        plain = self.episode_optimiser == "sgd"
        return self.episode_learning_rate or (5 / width if plain else self.learning_rate)

    @property
    def passes(self) -> float:
        return super().passes * self.from_mtl + 2 * self.episodes + self.final_epochs / 2
