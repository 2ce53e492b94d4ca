"""`numflake doctor`, one line for each remark."""

from rich.text import Text

from bot.admin.doctor.remarks import Remark
from bot.render.terminal.console import out, plain

STYLES = {"ok": "green", "note": "yellow", "fault": "bold red", "skipped": "dim"}
STATUS_WIDTH, CHECK_WIDTH = 9, 14


def show_remark(check: str, remark: Remark) -> None:
    text = remark.text.replace("\n", "\n" + " " * (STATUS_WIDTH + CHECK_WIDTH))
    status = (f"{remark.status:<{STATUS_WIDTH}}", STYLES[remark.status])
    # The terminal wraps it, so that an address or a command can be copied whole.
    out.print(Text.assemble(status, f"{check:<{CHECK_WIDTH}}", plain(text)), soft_wrap=True)
