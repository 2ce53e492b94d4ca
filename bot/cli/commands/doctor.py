import sys

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, whose `ok` says: no fault.")
def doctor(as_json: bool) -> None:
    """Check the settings, GitHub, the database, runners, sandbox and GPU.

    Each fault comes with what to do. Nothing is changed. The exit status is 2 where a setting is missing or
    unusable, and otherwise 0, whatever was found.

    \b
    Example:
      numflake doctor
    """
    import json

    from analyzers.words import plural
    from bot.admin.doctor.examination import Examination
    from bot.admin.doctor.terminal import show_remark

    examination, checks = Examination(), []
    for check, remark in examination.run():
        checks.append({"check": check, "status": remark.status, "text": remark.text})
        if not as_json:
            show_remark(check, remark)
    faults = sum(one["status"] == "fault" for one in checks)
    if as_json:
        click.echo(json.dumps({"ok": not faults, "checks": checks}, indent=2))
    else:
        click.echo(f"\n{plural(faults, 'fault')} to mend." if faults else "\nNo faults.")
    sys.exit(0 if examination.settings else 2)
