"""Draw the built-in clip's first sentence with both kinds of span, as docs/spans.svg."""

from html import escape
from pathlib import Path

import numpy as np

import wordspan
from wordspan.audio.sample import PATH, SAMPLE_RATE, read_sample

SECONDS, LEFT, WIDTH = 2.7, 70, 830
ROWS = {"frames": (150, "#9a6700"), "refined": (185, "#0969da")}


def x_of(seconds: float) -> float:
    return round(LEFT + WIDTH * seconds / SECONDS, 1)


def waveform() -> str:
    columns = np.array_split(read_sample()[: round(SECONDS * SAMPLE_RATE)], WIDTH)
    strokes = (
        f"M{LEFT + x} {75 - 90 * column.max():.0f}V{76 - 90 * column.min():.0f}"
        for x, column in enumerate(columns)
    )
    return f'<path stroke="#444" d="{"".join(strokes)}"/>'


def row(name: str, transcript: wordspan.Transcript) -> list[str]:
    y, colour = ROWS[name]
    shapes = [f'<text x="8" y="{y + 17}" fill="{colour}">{name}</text>']
    for word in (word for word in transcript.words if word.end < SECONDS):
        start, end = x_of(word.start), x_of(word.end)
        top, height = (8, y + 17) if name == "refined" else (y, 25)
        shapes += [
            f'<rect x="{start}" y="{top}" width="{end - start:.1f}" height="{height}" '
            f'fill="{colour}" fill-opacity="0.1" stroke="{colour}" stroke-width="0.6"/>',
            f'<text x="{(start + end) / 2:.1f}" y="{y + 17}" text-anchor="middle">'
            f"{escape(word.word)}</text>",
        ]
    return shapes


def main() -> None:
    transcriber = wordspan.load()
    shapes = ['<rect width="100%" height="100%" fill="white"/>', waveform()]
    shapes += row("frames", transcriber.transcribe(PATH, spans="frames"))
    shapes += row("refined", transcriber.transcribe(PATH))
    opening = '<svg xmlns="http://www.w3.org/2000/svg" width="910" height="220" '
    svg = "\n".join([f'{opening}font-family="sans-serif" font-size="12">', *shapes, "</svg>\n"])
    (Path(__file__).parents[1] / "docs" / "spans.svg").write_text(svg)


if __name__ == "__main__":
    main()
