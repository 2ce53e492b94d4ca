"""Starts the harness in the tested interpreter, with a plan and a scratch folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpu_runner import harness
from gpu_runner.trees import make_scratch, remove_tree
from gpu_runner.trials.process import Process
from gpu_runner.trials.subject import Launch, Subject

HARNESS = Path(harness.__file__).resolve().parent


def full_plan(subject: Subject, plan: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "pytest_args": subject.pytest_args,
        "unpin": subject.unpin,
        "isolate": subject.isolate,
        "seed_env": subject.seed_env,
        "seed_hook": subject.seed_hook,
        "overlay": dict(subject.overlay),
        **plan,
    }


class HarnessProcess(Process):
    def __init__(
        self,
        subject: Subject,
        plan: Mapping[str, Any],
        env: Mapping[str, str],
        channel: Sequence[int],
        others: Sequence[int] = (),
    ) -> None:
        """It inherits the descriptors of its `channel`, and the `others`."""
        self.scratch = scratch = make_scratch()
        leave_no_files = {
            "PYTHONDONTWRITEBYTECODE": "1",
            "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
        }
        if subject.overlay:
            # Numba trusts its cache while the file on disk is unchanged.
            leave_no_files["NUMBA_CACHE_DIR"] = str(scratch / "numba")
        launch = Launch(
            argv=(subject.python, str(HARNESS / "boot.py"), str(scratch / "plan.json")),
            cwd=subject.cwd,
            env={**leave_no_files, **subject.env, **env},
            readable=(HARNESS,),
            writable=(scratch,),
        )
        try:
            whole = {**full_plan(subject, plan), "scratch": str(scratch), "descriptors": channel}
            (scratch / "plan.json").write_text(json.dumps(whole))
            super().__init__(subject.launcher, launch, (*channel, *others))
        except BaseException:
            remove_tree(scratch)
            raise

    def close(self) -> None:
        super().close()
        remove_tree(self.scratch)
