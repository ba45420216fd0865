"""Draws the README's picture from a real run: picture.py FILE.png"""

import functools
import sys

import pyte
from PIL import Image, ImageDraw, ImageFont

from postgres import Database, Server
from terminal import Terminal

FONTS = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 12, 24, 20, 12
PALETTE = {"red": "f07178", "green": "8fd67f", "brown": "ecc767", "blue": "82aaff", "magenta": "c792ea",
           "cyan": "6fd3de", "white": "dddddd", "black": "000000"}


@functools.cache
def font(bold: bool, italic: bool) -> ImageFont.FreeTypeFont:
    style = "Bold" * bold + "Oblique" * italic
    return ImageFont.truetype(f"{FONTS}{'-' * bool(style)}{style}.ttf", FONT_SIZE)


def render(terminal: Terminal, path: str, ink: str = "dddddd", paper: str = "16181d") -> None:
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
    image.quantize(128).save(path, optimize=True)


def stage(server: Server) -> Terminal:
    Database(server, "postgres").sql("CREATE DATABASE shop")
    shop = Database(server, "shop")
    shop.sql("CREATE TABLE orders (id bigint PRIMARY KEY, customer text, status text, amount numeric(10,2), note text)",
             "CREATE TABLE stock (sku text PRIMARY KEY, qty int)",
             "ALTER TABLE orders REPLICA IDENTITY FULL")
    source = shop.slot(name="billing")
    shop.sql("INSERT INTO orders VALUES (2, 'АО Василёк', 'new', 990); INSERT INTO stock VALUES ('K-1', 5)")
    position = shop.value("SELECT pg_current_wal_lsn()")
    shop.sql("UPDATE orders SET status = 'paid', amount = 1090 WHERE id = 2; UPDATE stock SET qty = 4",
             "INSERT INTO orders SELECT n, 'import', 'new', n FROM generate_series(10, 200007) n")
    terminal = Terminal(source, width=104, height=25)
    terminal.wait_for("live", "200,002 changes")
    shop.sql(f"SELECT pg_replication_slot_advance('billing', '{position}')")
    terminal.wait_for("2 txns pending")
    terminal.press("G", "g", "]", "J")
    terminal.wait_for("UPDATE public.orders ·")
    return terminal


def main() -> None:
    server = Server()
    try:
        terminal = stage(server)
        render(terminal, sys.argv[1])
        terminal.close()
    finally:
        server.destroy()


if __name__ == "__main__":
    main()
