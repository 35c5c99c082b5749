"""The settings of each kind of method. `train` and experiment files use the same names."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tercet.core.toml import StrictModel
from tercet.modeling.corpus import Corpus, needs_any_script

Share = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "fp32", "bf16"]

# The six instructions of Tomar et al. (2025), appendix A.3.2, with the task's words left open.
INSTRUCTIONS = (
    "Given a sentence, predict if the sentence contains a {task} or not.",
    "Classify the given sentence as {adjective} or not.",
    "Given a sentence, find if it contains a {task}.",
    "Analyse the sentence and predict if it contains a {task} or not.",
    "Decide if the given sentence contains a {task}.",
    "Identify whether the given sentence is free from {task} or not.",
)

# The preset "paper": what the code of Pujari et al. (2022) uses.
# A setting that is given outranks it.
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


class Settings(StrictModel):
    """What every method takes. A cap on each data set's split is met by a fixed random sample."""

    model_config = ConfigDict(allow_inf_nan=False)
    learns: ClassVar[bool] = True  # from the train split, which takes most of a run's time

    max_train: PositiveInt | None = None
    max_validation: PositiveInt | None = None
    max_test: PositiveInt | None = None
    without_context: bool = False
    labels: Literal["gold", "soft"] = "gold"
    tune_threshold: bool | None = None
    ensemble: int = Field(1, ge=1, le=100)

    @property
    def tunes_threshold(self) -> bool:
        """Soft labels draw a rare label's probability under one half, where it is never given."""
        return self.labels == "soft" if self.tune_threshold is None else self.tune_threshold

    @property
    def given_columns(self) -> tuple[str, ...]:
        """The tasks whose gold label the model is shown when it predicts."""
        return ()

    @property
    def named_tasks(self) -> tuple[str, ...]:
        """The tasks that the settings speak of, which the data must have."""
        return ()

    @property
    def neighbour_cap(self) -> int | None:
        """The most training rows of each neighbour."""
        return None

    def keyed_choices(self, corpus: Corpus) -> list[str]:
        """What the method does otherwise on this data, which a run's key must then hold."""
        return []

    def scored_tasks(self, corpus: Corpus) -> list[str]:
        """The tasks that the trained model answers. The others only help it to learn."""
        return list(corpus.tasks)

    def deciding_tasks(self, corpus: Corpus) -> list[str]:
        """The tasks whose mean validation score chooses the epoch and the grid's point."""
        return corpus.target_tasks()

    @property
    def passes(self) -> float:
        """How often the model goes over the data, for estimates of time."""
        return 1


class SelectingSettings(Settings):
    """For the methods that can choose their epoch or strength by either measure."""

    select_by: Literal["macro-f1", "cross-entropy"] | None = None

    @property
    def measure(self) -> str:
        return self.select_by or ("cross-entropy" if self.labels == "soft" else "macro-f1")


class LinearSettings(SelectingSettings):
    max_train: PositiveInt | None = 50_000
    strengths: tuple[PositiveFloat, ...] = Field((0.3, 1, 3, 10, 30), min_length=1)

    def keyed_choices(self, corpus: Corpus) -> list[str]:
        any_script = needs_any_script(corpus.split("train").texts)
        return ["conjugate gradients", *["words in any script"] * any_script]


class PretrainedSettings(Settings):
    model: str = Field(min_length=1)
    revision: str | None = None
    precision: Precision = "auto"
    batch_size: PositiveInt = 16


class TuningSettings(PretrainedSettings, SelectingSettings):
    """For STL, Shared-MTL and Full-MTL. None stands for a default that follows from the rest."""

    model: str = Field("FacebookAI/roberta-base", min_length=1)
    epochs: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    head_learning_rate: PositiveFloat | None = None
    weight_decay: Share = 0.01
    warmup: Share = 0.1
    dropout: Share = 0.1
    balance: bool = False
    max_length: int = Field(128, ge=8)
    use_layers: PositiveInt | None = None
    train_layers: int | None = Field(None, ge=0)
    pooling: Literal["first", "mean", "max", "last"] | None = None
    head: Literal["linear", "mlp"] = "linear"
    batches: Literal["mixed", "single-task"] = "mixed"
    task_weights: dict[str, PositiveFloat] = {}
    select_on: str | None = None
    adapter: Literal["lora", "qlora"] | None = None
    lora_rank: PositiveInt = 16
    lora_alpha: PositiveFloat = 8
    lora_dropout: Share = 0.01
    gradient_checkpointing: bool = False

    @model_validator(mode="after")
    def _check_adapter(self) -> Self:
        if self.adapter and self.train_layers == 0:
            raise ValueError("an adapter needs layers to train, and train_layers is 0")
        return self

    @property
    def named_tasks(self) -> tuple[str, ...]:
        return tuple(name.lower() for name in (*self.task_weights, self.select_on) if name)

    def deciding_tasks(self, corpus: Corpus) -> list[str]:
        asked = (self.select_on or "").lower()
        return [asked] if asked in corpus.tasks else corpus.target_tasks()

    @property
    def is_probe(self) -> bool:
        return self.train_layers == 0

    @property
    def passes(self) -> int:
        return self.epochs or (20 if self.is_probe else 3)

    @property
    def rates(self) -> tuple[float, float]:
        """The learning rates of the backbone and of the heads."""
        usual = 1e-3 if self.is_probe else 3e-4 if self.adapter else 3e-5
        rate = self.learning_rate or usual
        return rate, self.head_learning_rate or rate


class PromptSettings(PretrainedSettings):
    """For zero-shot and few-shot prompting."""

    learns = False

    model: str = Field("HuggingFaceTB/SmolLM2-1.7B-Instruct", min_length=1)
    batch_size: PositiveInt = 8
    max_length: int = Field(128, ge=8)
    four_bit: bool = False
    instructions: tuple[str, ...] = Field(INSTRUCTIONS, min_length=1)
    options: dict[str, dict[str, str]] = {}
    shots: int = Field(0, ge=0)
    shot_items: tuple[str, ...] = ()
    given: str | None = None

    @model_validator(mode="after")
    def _check_shots(self) -> Self:
        if self.shot_items and self.shots not in (0, len(self.shot_items)):
            raise ValueError(f"shots is {self.shots}, and shot_items has {len(self.shot_items)}")
        return self

    @property
    def given_columns(self) -> tuple[str, ...]:
        return (self.given.lower(),) if self.given else ()

    @property
    def named_tasks(self) -> tuple[str, ...]:
        return tuple(self.options)

    @property
    def passes(self) -> int:
        return len(self.instructions)


class FrozenSettings(PretrainedSettings):
    """For the single-task baseline on frozen features."""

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
