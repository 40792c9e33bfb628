"""`python -m benchmarks [TOPIC ...]` prints a Markdown table for each topic, by default for all."""

import sys
from importlib import import_module
from pathlib import Path

TOPICS = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - {"measure"})
HEADER = "| Work | intsens | Peer | Peer's time | Ratio | Note |\n|---|--:|---|--:|--:|---|"


def duration(seconds: float | None) -> str:
    if not seconds:
        return ""
    scale, unit = next(
        pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= pair[0]
    )
    return f"{float(f'{seconds / (scale or 1e-9):.3g}'):g} {unit}"


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"no topic {unknown.pop()}; choose from {', '.join(TOPICS)}")
    for topic in topics or TOPICS:
        print(f"\n## {topic}\n\n{HEADER}")
        for row in import_module(f"benchmarks.{topic}").rows():
            ratio = f"{row.peer_seconds / row.seconds:,.2f}×" if row.peer_seconds and row.seconds else ""
            cells = row.work, duration(row.seconds), row.peer, duration(row.peer_seconds), ratio, row.note
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
