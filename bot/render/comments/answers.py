"""Lays out answers in Markdown: one or two as paragraphs, more as a table with each folded below it."""

from collections.abc import Sequence
from dataclasses import astuple

from analyzers.investigations import Histogram
from bot.render.comments.markdown import Markdown, code, join, render, render_to_fit
from bot.views.answer import HEADINGS, MOST_IN_SENTENCES, Answer
from bot.views.evidence import patch_heading, proof_heading

BAR_WIDTH = 24


def render_answers(
    template: str, answers: Sequence[Answer], pages: Sequence[str | None] = (), **values: object
) -> Markdown:
    """`template` includes body.md. `pages` holds the address of each answer's page."""
    folded = len(answers) > MOST_IN_SENTENCES
    addresses = pages or [None] * len(answers)
    return render_to_fit(
        template,
        len(answers),
        table=render_table(answers) if folded else "",
        sections=[render_one(one, page, folded=folded) for one, page in zip(answers, addresses, strict=True)],
        # Where the evidence does not fit, the answers still do.
        bare=[] if folded else [render_one(one, None, with_evidence=False) for one in answers],
        **values,
    )


def render_summary(answers: Sequence[Answer]) -> Markdown:
    """With no evidence."""
    if len(answers) > MOST_IN_SENTENCES:
        return render_table(answers)
    return join([render_one(one, None, with_evidence=False) for one in answers], "\n\n")


def render_table(answers: Sequence[Answer]) -> Markdown:
    """A column in which no answer has anything to say is left out."""
    headings = ["Test", *astuple(HEADINGS)]
    rows = [
        [
            join([code(one.test), one.where]),
            one.brief.change,
            one.brief.cause,
            one.brief.rate,
            one.brief.action,
        ]
        for one in answers
    ]
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    return render(
        "table.md",
        columns=[headings[index] for index in kept],
        rows=[[row[index] for index in kept] for row in rows],
    )


def render_one(
    answer: Answer, page: str | None, *, folded: bool = False, with_evidence: bool = True
) -> Markdown:
    evidence = answer.evidence
    return render(
        "answer.md",
        answer=answer,
        evidence=evidence,
        folded=folded,
        with_evidence=with_evidence and not evidence.is_empty,
        patch_heading=evidence.fix and patch_heading(evidence.fix),
        proof_heading=evidence.fix and proof_heading(evidence.fix),
        charts=list(map(_chart, evidence.histograms)),
        page=page,
    )


def _chart(histogram: Histogram) -> str:
    label_width, tallest = max(map(len, histogram.labels)), max(histogram.counts)
    lines = [histogram.title]
    for index, (label, count) in enumerate(zip(histogram.labels, histogram.counts, strict=False)):
        if index == histogram.first_failing_bin:
            lines.append(f"{'bound':>{label_width}} {'-' * BAR_WIDTH}")
        bar = "█" * round(BAR_WIDTH * count / tallest) or ("▏" if count else "")
        lines.append(f"{label:>{label_width}} {bar:<{BAR_WIDTH}} {count:,}")
    return "\n".join(lines)
