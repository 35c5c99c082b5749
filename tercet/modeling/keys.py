"""What goes into the key of a saved run or a cached stage, whichever options a version has."""

from typing import Any

from tercet.modeling.settings import (
    FrozenSettings,
    LinearSettings,
    MtlSettings,
    PretrainedSettings,
    PromptSettings,
    RlSettings,
    Settings,
    TuningSettings,
)

# Raise it with any change that alters the result of the same data and settings, so that no
# earlier run is taken as finished.
TRAINING_VERSION = 1

# The options that every key holds. Never add to these: saved runs are known by them.
_ALWAYS_KEYED: dict[type[Settings], str] = {
    Settings: "max_train max_validation max_test",
    LinearSettings: "strengths",
    PretrainedSettings: "model revision precision batch_size",
    TuningSettings: "epochs learning_rate head_learning_rate weight_decay warmup dropout balance "
    "max_length use_layers train_layers pooling head batches task_weights select_on adapter "
    "lora_rank lora_alpha lora_dropout gradient_checkpointing",
    PromptSettings: "max_length four_bit instructions options shots shot_items given",
    FrozenSettings: "preset pooling max_length max_batches epochs learning_rate standardise "
    "balance target",
    MtlSettings: "max_neighbour neighbour_epochs",
    RlSettings: "select from_mtl episodes final_epochs reward episode_optimiser "
    "episode_learning_rate agent_optimiser agent_learning_rate",
}


def keyed_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings as a key holds them, and as a run states them.

    Any further option is there only where it is off its default, so adding one changes no key.
    Its default must therefore be what Tercet did without it.
    """
    always = {
        name
        for kind, names in _ALWAYS_KEYED.items()
        if isinstance(settings, kind)
        for name in names.split()
    }
    changed = settings.model_dump(mode="json", exclude_defaults=True)
    return settings.model_dump(mode="json", include=always) | changed
