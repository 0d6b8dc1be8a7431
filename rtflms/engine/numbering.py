"""The identifier counts its channels from 1. Users know them by the numbers that they gave."""

import re
from dataclasses import replace

from ..identification.result import Result
from ..settings import Layout

CHANNEL = re.compile(r"\b(loudspeaker|microphone) (\d+)\b", re.I)
"""How a finding names one."""


def renumbered(result: Result, layout: Layout) -> Result:
    """With findings that name each loudspeaker and microphone by its number in `layout`."""

    def by_number(named: re.Match[str]) -> str:
        side = layout.microphones if named[1].lower() == "microphone" else layout.loudspeakers
        return f"{named[1]} {side[int(named[2]) - 1]}"

    findings = tuple(
        replace(one, message=CHANNEL.sub(by_number, one.message)) for one in result.findings
    )
    return result if findings == result.findings else replace(result, findings=findings)
