from dataclasses import replace

from analyzers.investigations import Cause
from bot.views.investigation import answer_from_investigation
from tests.bot.views.cases import investigation_of


def test_a_bug_beside_a_commoner_flake_is_replayed_on_its_own_seed():
    bug, flake = investigation_of(Cause.BUG), investigation_of(Cause.TOLERANCE)
    faults = (replace(bug.faults[0], seeds=(900,)), replace(flake.faults[0], seeds=(5, 6)))
    both = replace(bug, rerun=replace(bug.rerun, failing_seeds=(5, 6, 900)), faults=faults)

    assert " --seed 900 " in answer_from_investigation(both).command


def test_the_command_with_more_time_keeps_only_the_options_that_investigate_takes():
    found = investigation_of(Cause.INCONCLUSIVE)
    options = ("--unpin", "--timeout", "5", "--seed-env", "SEED", "--", "--timeout", "9")
    found = replace(found, rerun=replace(found.rerun, replay_options=options))

    assert answer_from_investigation(found).command.endswith("--budget 600 --seed-env SEED -- --timeout 9")
