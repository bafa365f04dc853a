#!/usr/bin/env python3
"""Makes board.svg from the real board, in a scratch repository. It needs tmux, and git-vx on PATH."""

import html
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

COLUMNS, ROWS = 140, 24
CELL_WIDTH, CELL_HEIGHT = 7.8, 17
BACKGROUND, FOREGROUND, SELECTED = "#14161a", "#d7dae0", "#343a46"
COLOURS = {1: "#e06c75", 2: "#98c379", 3: "#e5c07b", 6: "#56b6c2"}

# The agents are shell scripts.
SCENE = r"""
git init -q -b main . && git config user.name You && git config user.email you@example.invalid
git commit -q --allow-empty -m Start
commit() { echo "seq $2 >$1 && git add $1 && git commit -qm $1"; }
git vx dispatch --wait "Rename the --fast flag" --run '
  echo "The flag is read in three places, and two scripts in ci/ pass it."
  git vx ask "Keep the old name as an alias?" --option "Keep it" --option "Drop it" >/dev/null 2>&1' || true
git vx dispatch --wait "Fix the token refresh" --verify --check true --run "$(commit refresh 48)"
git vx dispatch --wait "Cache the price list" --check false --run "$(commit cache 112)"
git vx verify cache-the-price-list || true
git vx dispatch "Port the parser" --run "$(commit parser 9); $(commit lexer 9); sleep 60"
git vx dispatch "Write the upgrade guide" --run "$(commit guide 9); sleep 60"
git vx dispatch "Drop the old parser" --after port-the-parser --run true
"""


def capture():
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "shop")
        folder.mkdir()
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TMUX_TMPDIR": home, "LANG": "C.UTF-8"}

        def run(script):
            options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
            return subprocess.run(["sh", "-ec", script], check=True, **options).stdout

        run(SCENE)
        try:
            run(f"tmux -f /dev/null new-session -d -x {COLUMNS} -y {ROWS} 'git vx board'")
            time.sleep(3)
            return run("tmux capture-pane -p -e; tmux send-keys q")
        finally:
            run("git vx stop drop-the-old-parser port-the-parser write-the-upgrade-guide")


def restyled(style, codes):
    """The style after an escape sequence with these numbers."""
    style = dict(style)
    codes = iter(int(code or 0) for code in codes.split(";"))
    for code in codes:
        if code == 0:
            style = {}
        elif code in (1, 2, 22):
            style["weight"] = code
        elif code in (7, 27):
            style["selected"] = code == 7
        elif code == 38:
            next(codes)
            style["colour"] = next(codes)
        elif 30 <= code <= 39:
            style["colour"] = code - 30
    return style


def drawn(text, style, column, row):
    x, y, width = 10 + column * CELL_WIDTH, 10 + row * CELL_HEIGHT, len(text) * CELL_WIDTH
    shapes = ""
    if style.get("selected"):
        shapes += f'<rect x="{x:.1f}" y="{y}" width="{width + 0.5:.1f}" height="{CELL_HEIGHT}" fill="{SELECTED}"/>'
    weight = {1: ' font-weight="bold"', 2: ' opacity=".65"'}.get(style.get("weight"), "")
    colour = COLOURS.get(style.get("colour"), FOREGROUND)
    # Each run of words is placed by itself, since viewers differ in what they do with spaces.
    for words in re.finditer(r"\S+( \S+)*", text):
        place = f'x="{x + words.start() * CELL_WIDTH:.1f}" y="{y + 13}" textLength="{len(words[0]) * CELL_WIDTH:.1f}"'
        shapes += f'<text {place} fill="{colour}"{weight}>{html.escape(words[0])}</text>'
    return shapes


def as_svg(screen):
    width, height = round(COLUMNS * CELL_WIDTH) + 20, ROWS * CELL_HEIGHT + 20
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="monospace" font-size="13">',
        f'<rect width="{width}" height="{height}" rx="6" fill="{BACKGROUND}"/>',
    ]
    style = {}
    for row, line in enumerate(screen.splitlines()):
        column, shapes = 0, ""
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                shapes += drawn(text, style, column, row)
                column += len(text)
            else:
                style = restyled(style, codes)
        lines.append(shapes)
    return "\n".join(lines) + "\n</svg>\n"


Path(__file__).with_name("board.svg").write_text(as_svg(capture()), encoding="utf-8")
