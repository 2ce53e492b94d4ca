"""A comment must not pass for current once a newer run has failed without saying how."""

from tests.support.reports import NOT_NUMERIC, green, junit, red


def test_a_newer_run_with_no_report_is_named_above_the_old_findings_until_one_passes(bot, pr):
    bot.deliver(red(pr), pr.push(), pr.finish_run())
    top = pr.findings.partition("---")[0]
    assert pr.head[:7] in top
    assert "left no test report" in top

    bot.deliver(pr.push(), green(pr))
    assert "left no test report" not in pr.findings


def test_another_workflow_with_no_report_changes_nothing(bot, pr):
    bot.deliver(pr.finish_run(workflow="Lint"), red(pr), pr.finish_run(workflow="Lint"))

    assert "Lint" not in pr.findings


def test_half_a_report_does_not_fold_the_findings_away(bot, pr):
    cut_off = junit({"test_name": NOT_NUMERIC}).removesuffix("</testsuite>") + "<testcase cla"
    bot.deliver(red(pr), pr.push(), pr.finish_run({"junit": cut_off}))

    assert "only part of its test report" in pr.findings
    assert "No numeric test failed" not in pr.findings
