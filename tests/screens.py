"""A simulated screen, whose text is known: a page that is typed in, scrolled, covered and resized."""

import random
from dataclasses import dataclass, field

from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

FONT, PITCH = ImageFont.truetype("DejaVuSans.ttf", 15), 24
WORDS = ["harbour", "telescope", "marmalade", "invoice", "quince", "pebble", "compass", "walnut"]

actions = st.lists(
    st.tuples(
        st.sampled_from(["type", "type", "erase", "scroll", "scroll", "switch", "resize", "nothing"]),
        st.integers(-150, 150),
    ),
    min_size=1,
    max_size=10,
)


def page(seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(0, 2))) for _ in range(60)]


@dataclass
class Screen:
    size: tuple[int, int] = (420, 260)
    scrolled: int = 0
    pages: list[list[str]] = field(default_factory=lambda: [page(0), page(1)])

    def act(self, action, amount):
        row = self.scrolled // PITCH + 1 + amount % 5
        match action:
            case "type":
                self.pages[0][row] = " ".join([*self.pages[0][row].split()[-2:], WORDS[amount % len(WORDS)]])
            case "erase":
                self.pages[0][row] = ""
            case "scroll":
                self.scrolled = min(max(self.scrolled + amount, 0), 900)
            case "switch":
                self.pages.reverse()
            case "resize":
                self.size = (420 + abs(amount), 260 + amount // 2)
        return self.picture()

    def picture(self):
        image = Image.new("RGB", self.size, "white")
        draw = ImageDraw.Draw(image)
        for top, text in self.lines():
            draw.text((110, top), text, "black", FONT)
        draw.rectangle((0, 0, 75, self.size[1]), "#dde")
        draw.text((8, 30), "Menu", "navy", FONT)
        return image

    def lines(self):
        """Each with its top, including those that are only partly on the screen."""
        placed = [(PITCH * row - self.scrolled, text) for row, text in enumerate(self.pages[0])]
        return [(top, text) for top, text in placed if text and -PITCH < top < self.size[1]]
