"""A repository's own settings, from `.github/numflake.toml` on its default branch."""

import difflib
import json
import re
import tomllib
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from analyzers.errors import InputError
from analyzers.triage import CaseName
from bot.common.calendar import Day
from gpu_runner.protocol import Recipe

PATH = ".github/numflake.toml"
MAX_BYTES = 64 * 1024
REPORT_WORD = re.compile(r"(junit|test|report|result)s?")

Strings = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Budget(Section):
    tests: int = Field(default=10, ge=0, le=100)
    trials: int = Field(default=10_000, ge=1, le=10_000_000)
    rerun_seconds: float = Field(default=30, gt=0)
    investigate_seconds: float = Field(default=120, ge=0)
    audit_seconds: float = Field(default=300, gt=0)
    command_trials: int = Field(default=100_000, ge=1, le=10_000_000)
    command_seconds: float = Field(default=6 * 3600, gt=0)
    trial_seconds: float = Field(default=300, gt=0)
    build_seconds: float = Field(default=1800, gt=0)


class RepositorySettings(Section):
    artifacts: Strings = []
    ignore: Strings = []
    setup: str | None = None
    build: str | None = None
    directory: str = "."
    pytest_args: Strings = []
    command: str | None = None
    seed_env: Strings = []
    seed_hook: str | None = None
    labels: Strings = []
    runner_workflow: str | None = None
    weekly_day: Annotated[Day, BeforeValidator(lambda day: str(day).lower())] = "monday"
    audit: bool = False
    watch_only: bool = False
    budget: Budget = Budget()

    def holds_reports(self, artifact: str) -> bool:
        if self.artifacts:
            return any(fnmatchcase(artifact, pattern) for pattern in self.artifacts)
        camel_case_split = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", artifact)
        words = re.findall(r"[a-z]+", f"{artifact} {camel_case_split}".lower())
        return any(REPORT_WORD.fullmatch(word) for word in words)

    def ignores(self, case: CaseName) -> bool:
        # Brackets are a test's parameters, not a character class.
        patterns = [_dotted(pattern).replace("[", "[[]") for pattern in self.ignore]
        names = {
            _dotted(name) for whole in (case.name, case.full) for name in (whole, whole.partition("[")[0])
        }
        return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

    @property
    def recipe(self) -> Recipe:
        values = self.model_dump() | self.budget.model_dump()
        return Recipe(**{name: values[name] for name in Recipe.model_fields if name in values})


def _dotted(name: str) -> str:
    """One spelling for a pytest node id and for the same test as JUnit names it."""
    return re.sub(r"\.py::|::|/", ".", name)


def parse_repository_settings(content: bytes) -> RepositorySettings:
    if len(content) > MAX_BYTES:
        raise InputError(f"`{PATH}` is over {MAX_BYTES // 1024} KB: shorten it.")
    try:
        text = content.decode(json.detect_encoding(content), errors="replace")
        return RepositorySettings.model_validate(tomllib.loads(re.sub(r"\r+\n?", "\n", text)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"`{PATH}` is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"In `{PATH}`, {'; '.join(map(_explain, error.errors()[:3]))}.") from error


def setting_keys() -> dict[str, Any]:
    """Every key, dotted, with its default."""
    top = {name: field.default for name, field in RepositorySettings.model_fields.items() if name != "budget"}
    return top | {f"budget.{name}": field.default for name, field in Budget.model_fields.items()}


def _explain(error: ErrorDetails) -> str:
    key = ".".join(str(part) for part in error["loc"])
    if error["type"] != "extra_forbidden":
        return f"`{key}` is wrong: {error['msg'][0].lower()}{error['msg'][1:]}"
    # By the last part, so that a key in the wrong table finds its place.
    by_last_part = {name.rpartition(".")[2]: name for name in [*setting_keys(), "budget"]}
    [nearest] = difflib.get_close_matches(str(error["loc"][-1]).lower(), by_last_part, n=1, cutoff=0)
    return f"`{key}` is not a setting (the nearest is `{by_last_part[nearest]}`)"
