from dataclasses import replace

import pytest

from analyzers.investigations import Cause
from bot.views.investigation import answer_from_investigation
from tests.bot.views.cases import investigation_of
from tests.support.reports import investigated, red, reran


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


def test_the_command_with_more_time_keeps_the_build_and_the_replay_command_has_none():
    answer = answer_from_investigation(replace(investigation_of(Cause.INCONCLUSIVE), build="make -j2"))

    assert answer.command.endswith("--budget 600 --build 'make -j2'")
    assert "--build" not in answer.further_replay


@pytest.mark.parametrize("cause", [Cause.BUG, Cause.PRECISION])
@pytest.mark.parametrize("counts", [(400, 0), (400, 90)])
def test_an_opening_that_blames_the_change_still_names_a_real_bug(bot, pr, runner, counts, cause):
    bot.deliver(red(pr))
    runner.answer(*(reran(count, 10_000) for count in counts), investigated(cause))

    opening = pr.findings.partition("`test_sum` **")[2].partition("**")[0]
    assert opening.startswith(("is broken by this pull request", "fails more often because of this"))
    assert ("real bug" in opening) == (cause is Cause.BUG)
