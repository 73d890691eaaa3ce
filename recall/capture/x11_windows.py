"""The windows of an X server, from its own tree, so that menus count and no window manager is needed.

What is learnt of a window is kept until an event says that it has changed.
"""

import select
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from Xlib import X, Xutil
from Xlib.display import Display
from Xlib.error import BadDrawable, BadValue, BadWindow
from Xlib.ext.res import LocalClientPIDMask
from Xlib.xobject.drawable import Window as XWindow

from recall.processes import name_of
from recall.scene import Box, Caption, Kind, LiveWindow, Window

_TITLES = "_NET_WM_NAME", "_NET_WM_VISIBLE_NAME", "WM_NAME"
_OF_ROOT = "_NET_ACTIVE_WINDOW", "_NET_CURRENT_DESKTOP", "_NET_CLIENT_LIST"
_OF_WINDOWS = (
    *_TITLES,
    *("WM_CLASS", "WM_STATE", "_NET_WM_STATE", "_NET_WM_WINDOW_TYPE", "_NET_WM_DESKTOP"),
    *("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS", "_NET_WM_OPAQUE_REGION", "_NET_WM_WINDOW_OPACITY"),
)
_OF_STRUCTURE = {
    X.MapNotify,
    X.UnmapNotify,
    X.DestroyNotify,
    X.ConfigureNotify,
    X.ReparentNotify,
    X.CirculateNotify,
}
_DEEPEST_FRAME = 4
_ALL_DESKTOPS = _FULL_OPACITY = 0xFFFFFFFF
_DEPTH_WITH_ALPHA = 32


class X11Windows:
    def __init__(self, display: Display) -> None:
        self._display, self._root = display, display.screen().root
        display.set_error_handler(lambda *_: None)  # for watching a window that has just closed
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.PropertyChangeMask)
        self._watched_atoms = set(map(display.get_atom, _OF_ROOT + _OF_WINDOWS))
        self._listed: list[LiveWindow] | None = None
        self._by_top: dict[int, list[LiveWindow]] = {}  # by the root's child that holds them
        self._top_of: dict[int, int] = {}
        self._just_mapped: set[int] = set()

    def current(self) -> list[LiveWindow]:
        self._display.sync()
        self._take_events()
        if self._listed is not None:
            return self._listed
        tops, active = self._root.query_tree().children, self._property(self._root, "_NET_ACTIVE_WINDOW")
        known, self._by_top = self._by_top, {}
        for top in reversed(tops):
            with suppress(BadWindow, BadDrawable, BadValue):  # closed since it was listed
                if top.id in known:
                    self._by_top[top.id] = known[top.id]
                elif (attributes := top.get_attributes()).win_class == X.InputOnly:
                    self._by_top[top.id] = []
                    self._just_mapped.discard(top.id)
                elif attributes.map_state == X.IsViewable:
                    self._by_top[top.id] = list(self._describe(top, attributes.override_redirect))
                    self._just_mapped.discard(top.id)
                else:
                    self._by_top[top.id] = []
        self._top_of = {inner: top for inner, top in self._top_of.items() if top in self._by_top}
        self._listed = [
            replace(one, window=replace(one.window, focused=one.handle in active))
            for windows in self._by_top.values()
            for one in windows
        ]
        shown = {one.handle for one in self._listed}
        for number in self._property(self._root, "_NET_CLIENT_LIST"):
            if number not in shown:
                with suppress(BadWindow, BadValue):
                    self._listed.append(self._put_away(number))
        missed, self._just_mapped = self._just_mapped, set()
        return [LiveWindow.missed(), *self._listed] if missed else self._listed

    def await_change(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._take_events() and (left := deadline - time.monotonic()) > 0:
            select.select([self._display], [], [], left)

    def _take_events(self) -> bool:
        """Whether any of them mattered."""
        mattered = False
        while self._display.pending_events():
            event: Any = self._display.next_event()
            if event.type not in _OF_STRUCTURE and not (
                event.type == X.PropertyNotify and event.atom in self._watched_atoms
            ):
                continue
            mattered, self._listed = True, None
            if event.type == X.MapNotify and event.event == self._root:
                self._just_mapped.add(event.window.id)
            if event.window != self._root:
                self._by_top.pop(self._top_of.get(event.window.id, event.window.id), None)
            elif getattr(event, "atom", None) != self._display.get_atom("_NET_ACTIVE_WINDOW"):
                self._by_top.clear()
        return mattered

    def _describe(self, top: XWindow, is_unmanaged: bool) -> Iterator[LiveWindow]:
        top.change_attributes(event_mask=X.PropertyChangeMask)
        if (frame := self._place(top))[2:] == (1, 1):  # as managers and toolkits keep for their own use
            return
        for client in self._clients(top):
            self._top_of[client.id] = top.id
            client.change_attributes(event_mask=X.PropertyChangeMask | X.StructureNotifyMask)
            types = self._atoms(client, "_NET_WM_WINDOW_TYPE")
            if "_NET_WM_WINDOW_TYPE_DESKTOP" in types or self._is_put_away(client):
                continue
            if "_NET_WM_WINDOW_TYPE_DOCK" in types:
                kind = Kind.PANEL
            elif is_unmanaged and not self._property(client, "WM_STATE"):
                kind = Kind.POPUP
            else:
                is_dialog = "_NET_WM_WINDOW_TYPE_DIALOG" in types or self._property(
                    client, "WM_TRANSIENT_FOR"
                )
                kind = Kind.DIALOG if is_dialog else Kind.MAIN
            box = self._with_frame(client, inside := self._place(client))
            named = self._named(client, box, frame.joined(box))
            yield replace(named, kind=kind, opaque=self._opaque_part(client, inside, frame))

    def _put_away(self, number: int) -> LiveWindow:
        """It has no place, but a task bar may show its title."""
        client, nowhere = self._display.create_resource_object("window", number), Box(0, 0, 0, 0)
        client.change_attributes(event_mask=X.PropertyChangeMask | X.StructureNotifyMask)
        return self._named(client, nowhere, nowhere)

    def _named(self, client: XWindow, box: Box, extent: Box) -> LiveWindow:
        instance, _, app = self._text(client, "WM_CLASS").rstrip("\0").rpartition("\0")
        # WM_NAME may be in X's own compound encoding, of which the manager's visible name is a decoding.
        title, pid = next(filter(None, (self._text(client, name) for name in _TITLES)), ""), self._pid(client)
        return LiveWindow(
            Window(Caption.of(app, title), box),
            handle=client.id,
            program=pid or -self._connection(client),
            extent=extent,
            aliases=(instance.partition(" (")[0], name_of(pid)),  # Chrome adds its profile's folder
        )

    def _clients(self, top: XWindow) -> list[XWindow]:
        """The programs' own windows within a manager's frame, or with no frame, the window itself."""
        level = [] if self._property(top, "WM_STATE") else [top]
        for _ in range(_DEEPEST_FRAME):
            level = [child for parent in level for child in reversed(parent.query_tree().children)]
            foreign = (one for one in level if self._connection(one) != self._connection(top))
            if clients := [one for one in foreign if self._property(one, "WM_STATE")]:
                return clients
        return [top]

    def _connection(self, window: XWindow) -> int:
        return int(window.id & ~self._display.display.info.resource_id_mask)

    def _is_put_away(self, client: XWindow) -> bool:
        """Compositors may keep a window mapped while it is minimised or on another workspace."""
        states = self._atoms(client, "_NET_WM_STATE")
        is_iconic = Xutil.IconicState in self._property(client, "WM_STATE")[:1]
        return (is_iconic or "_NET_WM_STATE_HIDDEN" in states) and "_NET_WM_STATE_SHADED" not in states

    def _with_frame(self, client: XWindow, inside: Box) -> Box:
        # The manager's frame lies outside the window, and a shadow that the program draws lies inside it.
        frame, shadow = (self._extents(client, name) for name in ("_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS"))
        left, right, top, bottom = (outer - inner for outer, inner in zip(frame, shadow, strict=True))
        return Box(
            inside.left - left, inside.top - top, inside.width + left + right, inside.height + top + bottom
        )

    def _opaque_part(self, client: XWindow, inside: Box, frame: Box) -> Box | None:
        if self._display.has_extension("SHAPE") and cast(Any, client).shape_query_extents().bounding_shaped:
            return None
        compositor = self._display.get_atom(f"_NET_WM_CM_S{self._display.get_default_screen()}")
        if self._display.get_selection_owner(compositor) == X.NONE:
            return frame
        here = {*self._property(self._root, "_NET_CURRENT_DESKTOP"), _ALL_DESKTOPS}
        if (
            client.get_attributes().map_state != X.IsViewable
            or {*self._property(client, "_NET_WM_DESKTOP")} - here
            or {*self._property(client, "_NET_WM_WINDOW_OPACITY")} - {_FULL_OPACITY}
        ):
            return None
        if client.get_geometry().depth != _DEPTH_WITH_ALPHA:
            return inside
        numbers = self._property(client, "_NET_WM_OPAQUE_REGION")
        parts = [Box(*numbers[at : at + 4]) for at in range(0, len(numbers) - 3, 4)]
        largest = max(parts, key=lambda part: part.width * part.height, default=None)
        return largest and largest.within(Box(0, 0, *inside[2:])).moved(inside.left, inside.top)

    def _place(self, window: XWindow) -> Box:
        size, corner = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        return Box(corner.x, corner.y, size.width, size.height).grown(size.border_width)

    def _pid(self, window: XWindow) -> int | None:
        """From the server, since menus state none, and sandboxed programs a wrong one."""
        if not self._display.has_extension("X-Resource"):
            return None
        found = self._display.res_query_client_ids([{"client": window.id, "mask": LocalClientPIDMask}]).ids
        return next((int(one.value[0]) for one in found if one.value), None)

    def _extents(self, window: XWindow, name: str) -> list[int]:
        extents = list(self._property(window, name))
        return extents if len(extents) == 4 else [0, 0, 0, 0]

    def _atoms(self, window: XWindow, name: str) -> set[str]:
        """Those of the few that matter here which the property lists."""
        listed = self._property(window, name)
        names = (f"{name}_{one}" for one in ("DESKTOP", "DOCK", "DIALOG", "HIDDEN", "SHADED"))
        return {one for one in names if self._display.get_atom(one) in listed}

    def _text(self, window: XWindow, name: str) -> str:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        if found is None or not isinstance(found.value, bytes):
            return ""
        is_utf8 = found.property_type == self._display.get_atom("UTF8_STRING")
        return found.value.decode("utf-8" if is_utf8 else "latin-1", "replace")

    def _property(self, window: XWindow, name: str) -> Any:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return list(found.value) if found else []
