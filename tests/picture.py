"""Draws the README's animation from a real run: picture.py FILE.gif"""

import functools
import sys
from collections.abc import Iterator

import pyte
from PIL import Image, ImageDraw, ImageFont

from postgres import Database, Server
from terminal import Terminal

FONTS = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 9, 18, 15, 9
PALETTE = {"red": "f07178", "green": "8fd67f", "brown": "ecc767", "blue": "82aaff", "magenta": "c792ea",
           "cyan": "6fd3de", "white": "dddddd", "black": "000000"}


@functools.cache
def font(bold: bool, italic: bool) -> ImageFont.FreeTypeFont:
    style = "Bold" * bold + "Oblique" * italic
    return ImageFont.truetype(f"{FONTS}{'-' * bool(style)}{style}.ttf", FONT_SIZE)


def render(terminal: Terminal, ink: str = "dddddd", paper: str = "16181d") -> Image.Image:
    width, height = map(int, terminal.tmux("display", "-p", "#{pane_width} #{pane_height}").split())
    screen = pyte.Screen(width, height)
    pyte.Stream(screen).feed(terminal.tmux("capture-pane", "-peN").removesuffix("\n").replace("\n", "\r\n"))
    image = Image.new("RGB", (width * CELL_WIDTH + 2 * MARGIN, height * CELL_HEIGHT + 2 * MARGIN), "#" + paper)
    pen = ImageDraw.Draw(image)
    for row in range(height):
        for column in range(width):
            cell = screen.buffer[row][column]
            text, ground = ("#" + {**PALETTE, "default": usual}.get(colour, colour)
                            for colour, usual in [(cell.fg, ink), (cell.bg, paper)])
            text, ground = (ground, text) if cell.reverse else (text, ground)
            x, y = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            pen.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), ground)
            pen.text((x, y), cell.data, text, font(cell.bold, cell.italics))
            if cell.underscore:
                pen.line([x, y + CELL_HEIGHT - 3, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 3], text)
    return image


def play(server: Server) -> Iterator[Image.Image]:
    Database(server, "postgres").sql("CREATE DATABASE shop")
    shop = Database(server, "shop")
    shop.sql("CREATE TABLE orders (id bigint PRIMARY KEY, customer text, status text, amount numeric(10,2), note text)",
             "CREATE TABLE stock (sku text PRIMARY KEY, qty int)",
             "ALTER TABLE orders REPLICA IDENTITY FULL; ALTER TABLE stock REPLICA IDENTITY FULL")
    source = shop.slot(name="billing")
    shop.sql("INSERT INTO orders VALUES (2, 'Bakery', 'new', 990); INSERT INTO stock VALUES ('K-1', 5)")
    terminal = Terminal(source, width=96, height=22)
    scenes = [
        ("", ["F"], "following"),
        ("UPDATE stock SET qty = 4; UPDATE orders SET status = 'paid', amount = 1090", [], "UPDATE public.orders ·"),
        ("ALTER TABLE orders ADD carrier text; UPDATE orders SET carrier = 'post'", [], "→ post"),
        ("UPDATE orders SET amount = 0", [], "1090.00 → 0.00"), ("", ["h"], "History of"),
        ("", ["q", "U"], "Takes back")]
    try:
        terminal.wait_for("live", "Bakery")
        for sql, keys, awaited in scenes:
            shop.sql(sql or "SELECT")
            terminal.press(*keys)
            terminal.wait_for(awaited)
            yield render(terminal).quantize(64)
    finally:
        terminal.close()


def main() -> None:
    server = Server()
    try:
        first, *rest = play(server)
        first.save(sys.argv[1], save_all=True, append_images=rest, duration=2200, loop=0)
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
