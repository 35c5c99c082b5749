"""Random sequences of commands keep a study equal to its model. benchmarks/stateful.py has more."""

import random

import pytest
from hypothesis import Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.stateful.machine import StudyMachine

# In an order that gives each something to work on.
TOUR = """
    import_new_file import_edited_file open_round fill_in_sheets back_up release restore
    import_revisit edit_scheme alias undo_alias do_and_undo
    exclude_or_include retract import_old_file correct
    undo_choice_of_votes rule_or_take_back fill_in_sheets close_or_reopen_round back_up withdraw
    import_guest import_guest fork_and_merge import_guest forget import_old_file fork_and_merge
    import_new_file release
"""


def takes_step(machine, name, dice):
    done = machine.steps[name]
    getattr(machine, name)(dice)
    machine.all_is_well()
    return machine.steps[name] > done


@pytest.mark.slow
def test_random_sequences_keep_the_study_equal_to_its_model():
    # Shrinking a failure would take minutes. The benchmark's --shrink does it.
    quick = settings(max_examples=3, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(seed(1)(lambda: StudyMachine()), settings=quick)


@pytest.mark.slow
def test_every_rule_runs_and_keeps_the_study_equal_to_its_model():
    """A few random sequences can miss a rule, so this takes each one in turn."""
    rules = {name for name in dir(StudyMachine) if hasattr(getattr(StudyMachine, name), "counts")}
    assert set(TOUR.split()) == rules
    machine, dice = StudyMachine(), random.Random(0)
    machine.note = print
    try:
        machine.start(dice)
        for name in TOUR.split():
            assert any(takes_step(machine, name, dice) for _ in range(50)), f"{name} never ran"
        assert len(machine.releases) == 2
    finally:
        machine.teardown()
