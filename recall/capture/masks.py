"""Which pixels of a screen belong to which windows, while those move and cover each other."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from recall.capture.desktop import Screen
from recall.pictures.cells import Mask
from recall.privacy.badge import COVERED, STRIP_HEIGHT, Strip
from recall.scene import Box, LiveWindow

type Listing = list[LiveWindow]  # front to back
type Layer = tuple[Listing, set[Hashable]]  # with the handles of those to hide


def blacked_out(screen: Screen, listings: Sequence[Listing], hidden: set[Hashable], gone: Layer) -> Screen:
    """Wherever a hidden window showed in any of the listings, or on its way from one to the next."""
    layers = [*((listing, hidden) for listing in listings), gone]
    if not any(one.handle in some and one.extent.width for listing, some in layers for one in listing):
        return screen
    mask = _path_mask(screen, listings, hidden)
    for layer in layers:
        mask |= _visible_part(screen, *layer)
    return replace(screen, pixels=np.where(mask, 0, screen.pixels))


def departed(earlier: Listing, now: Listing) -> set[Hashable]:
    places = {(one.handle, one.extent) for one in now}
    return {one.handle for one in earlier if (one.handle, one.extent) not in places}


def _visible_part(screen: Screen, listing: Listing, hidden: set[Hashable]) -> Mask:
    mask = np.zeros(screen.pixels.shape, bool)
    for one in reversed(listing):
        if one.handle in hidden:
            mask[screen.place(one.extent).within(screen.whole).slices] = True
        elif one.opaque:
            mask[screen.place(one.opaque).within(screen.whole).slices] = False
    return mask


def _path_mask(screen: Screen, listings: Sequence[Listing], hidden: set[Hashable]) -> Mask:
    """Wherever a hidden window may have been between two places that it was seen in."""
    mask, places = np.zeros(screen.pixels.shape, bool), dict[Hashable, Box]()
    for one in (one for listing in listings for one in listing if one.handle in hidden):
        if (last := places.get(one.handle, one.extent)) != one.extent and last.width and one.extent.width:
            mask[screen.place(last.joined(one.extent)).within(screen.whole).slices] = True
        places[one.handle] = one.extent
    return mask


def toolbars(screens: list[Screen], listings: list[Listing], browser: LiveWindow) -> list[Strip]:
    """Its top on each screen that shows it, if it held still."""
    covers = []
    for listing in listings:
        places = [(one.handle, one.extent) for one in listing]
        if (browser.handle, browser.extent) not in places:
            return []
        in_front = listing[: places.index((browser.handle, browser.extent))]
        # What is as large as a monitor and not opaque is an overlay, or stands for unlisted menus.
        covers += [
            one.window.box
            for one in in_front
            if one.opaque or not any(one.extent.contains(each.box) for each in screens)
        ]
    strips = []
    for screen in screens:
        placed = screen.place(browser.window.box)
        top = placed._replace(height=min(placed.height, STRIP_HEIGHT))
        if top.overlaps(screen.whole):
            strip = np.full(top[:1:-1], COVERED, np.int32)
            strip[screen.whole.within(top).slices] = screen.pixels[top.within(screen.whole).slices] & 0xFFFFFF
            for cover in covers:
                strip[screen.place(cover).within(top).slices] = COVERED
            strips.append(strip)
    return strips
