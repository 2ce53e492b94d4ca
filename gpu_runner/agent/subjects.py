"""From a job's test name and its workspace to what the engine runs."""

import os
from dataclasses import replace

from analyzers.errors import InputError
from gpu_runner.protocol import Work
from gpu_runner.trials.errors import CannotCollect
from gpu_runner.trials.locate import locate
from gpu_runner.trials.subject import Subject
from gpu_runner.workspace.prepare import Workspace


def project_subject(work: Work, workspace: Workspace) -> Subject:
    """With no test yet."""
    recipe = work.recipe
    passed = workspace.launcher.isolation.host_variables().get("PYTHONPATH")
    import_path = os.pathsep.join(map(str, filter(None, [*workspace.import_path, passed])))
    return Subject(
        test="",
        cwd=workspace.cwd,
        python=str(workspace.python),
        pytest_args=() if recipe.command else recipe.pytest_args,
        command=recipe.command,
        seed_env=recipe.seed_env,
        seed_hook=recipe.seed_hook,
        timeout=recipe.trial_seconds,
        env={"PYTHONPATH": import_path} if import_path else {},
        launcher=workspace.launcher,
    )


def find_subject(work: Work, workspace: Workspace) -> Subject:
    subject = project_subject(work, workspace)
    try:
        return replace(subject, test=locate(subject, work.case))
    except CannotCollect as from_sources:
        # A compiled project's bare sources do not import, but an installed copy may. Its rate is worth
        # having, and the outcome says whose code it was.
        installed = replace(subject, env={"PYTHONSAFEPATH": "1"})
        try:
            return replace(installed, test=locate(installed, work.case))
        except InputError:
            raise from_sources from None
