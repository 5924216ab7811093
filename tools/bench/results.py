# SPDX-License-Identifier: GPL-2.0-only
"""The samples of a run and its circumstances, as results.json has them."""
from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .loads import BY_NAME, CONTENDERS, CORES
from .messages import Refusal

FORMAT = 1
RAW_CONTENDER = "perftest"


@dataclass
class Sample:
    core: str
    contender: str
    load: str
    round: int
    values: dict[str, float] = field(default_factory=dict)
    # Why it does not count
    void: str | None = None
    # Taken under kprobes: it has counts, and no times.
    probed: bool = False

    def is_sound(self) -> bool:
        return (self.core in CORES and self.contender in (*CONTENDERS, RAW_CONTENDER)
                and self.load in BY_NAME and isinstance(self.round, int)
                and isinstance(self.void, (str, type(None)))
                and all(math.isfinite(value) and value >= 0 for value in self.values.values()))


@dataclass
class Results:
    environment: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    complete: bool = False

    def save(self, path: Path, **derived: object) -> None:
        """Replace the file in one step, so that it is whole whenever the run ends."""
        draft = path.with_suffix(".new")
        draft.write_text(json.dumps({"format": FORMAT, **asdict(self), **derived}, indent=1) + "\n")
        draft.replace(path)


def load_results(path: Path) -> Results:
    try:
        saved = json.loads(path.read_text())
        if saved["format"] != FORMAT:
            raise Refusal(f"{path} has format {saved['format']}, and only {FORMAT} is known")
        results = Results({key: str(value) for key, value in saved["environment"].items()},
                          [str(note) for note in saved["notes"]],
                          [Sample(**sample) for sample in saved["samples"]],
                          bool(saved["complete"]))
        if all(sample.is_sound() for sample in results.samples):
            return results
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise Refusal(f"{path} is not the results.json of a benchmark")
