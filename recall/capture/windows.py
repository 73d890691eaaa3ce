"""Windows: pixels through mss, and the rest through Win32, all in physical pixels."""

import ctypes
import sys
import time
from ctypes import POINTER, byref, sizeof
from ctypes.wintypes import BOOL, DWORD, HANDLE, HWND, INT, LONG, LPARAM, LPVOID, LPWSTR, RECT, UINT
from typing import Any

from recall.capture.desktop import Desktop, NoWindowList, Screen
from recall.capture.grabbing import grab_monitors
from recall.capture.listing import live_window
from recall.processes import name_of
from recall.scene import MAX_CAPTION_CHARACTERS, Box, Caption, Kind, LiveWindow

assert sys.platform == "win32"

_PER_MONITOR_DPI = 2
_FRAME_BOUNDS, _CLOAKED = 9, 14
_OWNER, _EXTENDED_STYLE = 4, -20
_TOOL_WINDOW, _LAYERED, _CLICK_THROUGH = 0x80, 0x80000, 0x20
_SCREENSAVER_RUNNING = 0x72
_THIS_SESSION, _SESSION_INFO_EX, _LOCKED = 0xFFFFFFFF, 25, 0
_READ_OBJECTS = 1
_WALLPAPER = {"Progman", "WorkerW"}
_TASK_BARS = {"Shell_TrayWnd", "Shell_SecondaryTrayWnd", "TaskListThumbnailWnd"}
_STORE_APP_HOST = "ApplicationFrameHost"  # whose titles end in the real app's name
_TASK_VIEWS = {"MultitaskingViewFrame", "XamlExplorerHostIslandWindow"}  # with thumbnails of every window


class _LastInput(ctypes.Structure):
    _fields_ = (("size", UINT), ("tick", DWORD))


class _SessionInfo(ctypes.Structure):
    """The start of WTSINFOEXW, whose union is aligned to 8 bytes."""

    _fields_ = (("level", DWORD), ("padding", DWORD), ("id", DWORD), ("state", INT), ("flags", LONG))


def _function(library: str, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.WINFUNCTYPE(result, *arguments)((name, ctypes.WinDLL(library)))


_Visitor = ctypes.WINFUNCTYPE(BOOL, HWND, LPARAM)
_set_dpi_awareness = _function("shcore", "SetProcessDpiAwareness", LONG, INT)
_enumerate = _function("user32", "EnumWindows", BOOL, _Visitor, LPARAM)
_foreground = _function("user32", "GetForegroundWindow", HWND)
_is_visible = _function("user32", "IsWindowVisible", BOOL, HWND)
_is_minimised = _function("user32", "IsIconic", BOOL, HWND)
_related = _function("user32", "GetWindow", HWND, HWND, UINT)
_style = _function("user32", "GetWindowLongW", LONG, HWND, INT)
_title = _function("user32", "GetWindowTextW", INT, HWND, LPWSTR, INT)
_class = _function("user32", "GetClassNameW", INT, HWND, LPWSTR, INT)
_process = _function("user32", "GetWindowThreadProcessId", DWORD, HWND, POINTER(DWORD))
_rectangle = _function("user32", "GetWindowRect", BOOL, HWND, POINTER(RECT))
_attribute = _function("dwmapi", "DwmGetWindowAttribute", LONG, HWND, DWORD, LPVOID, DWORD)
_last_input = _function("user32", "GetLastInputInfo", BOOL, POINTER(_LastInput))
_tick_count = _function("kernel32", "GetTickCount", DWORD)
_parameter = _function("user32", "SystemParametersInfoW", BOOL, UINT, UINT, LPVOID, UINT)
_open_input_desktop = _function("user32", "OpenInputDesktop", HANDLE, DWORD, BOOL, DWORD)
_close_desktop = _function("user32", "CloseDesktop", BOOL, HANDLE)
_session = _function("wtsapi32", "WTSQuerySessionInformationW", BOOL, HANDLE, DWORD, INT, LPVOID, LPVOID)
_free = _function("wtsapi32", "WTSFreeMemory", None, LPVOID)


class WindowsDesktop(Desktop):
    def __init__(self) -> None:
        _set_dpi_awareness(_PER_MONITOR_DPI)  # before any window is measured; a second call fails harmlessly

    def screens(self) -> list[Screen]:
        return grab_monitors()

    def windows(self) -> list[LiveWindow]:
        handles: list[int] = []

        def visit(handle: int, _: int) -> bool:
            handles.append(handle)
            return True

        if not _enumerate(_Visitor(visit), 0):
            raise NoWindowList("Windows does not list its windows.")
        front = _foreground()
        return [_to_window(handle, handle == front) for handle in handles if _is_shown(handle)]

    def await_windows(self, seconds: float) -> None:
        time.sleep(seconds)

    def is_locked(self) -> bool:
        # Password prompts have a desktop of their own, which no ordinary process can open.
        if not (desktop := _open_input_desktop(0, False, _READ_OBJECTS)):
            return True
        _close_desktop(desktop)
        _parameter(_SCREENSAVER_RUNNING, 0, byref(is_saving := BOOL()), 0)
        return bool(is_saving) or _is_session_locked() or _text(_class, _foreground()) in _TASK_VIEWS

    def idle_seconds(self) -> float:
        if not _last_input(byref(last := _LastInput(sizeof(_LastInput)))):
            return 0
        # The counter wraps, and the last input's can be slightly ahead of it.
        return max(0, ctypes.c_int32(_tick_count() - last.tick).value) / 1000

    def close(self) -> None:
        pass


def _is_shown(handle: int) -> bool:
    if not _is_visible(handle) or _is_minimised(handle):
        return False
    _attribute(handle, _CLOAKED, byref(cloaked := DWORD()), sizeof(DWORD))  # on another virtual desktop, say
    return not cloaked and _text(_class, handle) not in _WALLPAPER


def _to_window(handle: int, focused: bool) -> LiveWindow:
    _process(handle, byref(pid := DWORD()))
    _rectangle(handle, byref(outer := RECT()))  # with the invisible borders
    if _attribute(handle, _FRAME_BOUNDS, byref(inner := RECT()), sizeof(RECT)):
        inner = outer
    style, title = _style(handle, _EXTENDED_STYLE), _text(_title, handle)
    if _text(_class, handle) in _TASK_BARS:
        kind = Kind.PANEL
    elif style & _TOOL_WINDOW or not title:
        kind = Kind.POPUP
    else:
        kind = Kind.DIALOG if _related(handle, _OWNER) else Kind.MAIN
    app = name_of(pid.value).removesuffix(".exe")
    return live_window(
        Caption.of(title.rpartition(" - ")[2] if app == _STORE_APP_HOST else app, title),
        _to_box(inner),
        handle,
        pid.value,
        focused=focused,
        kind=kind,
        extent=_to_box(outer),
        is_solid=not style & (_LAYERED | _CLICK_THROUGH),
    )


def _is_session_locked() -> bool:
    info = POINTER(_SessionInfo)()
    if not _session(None, _THIS_SESSION, _SESSION_INFO_EX, byref(info), byref(DWORD())):
        return False
    try:
        return bool(info.contents.flags == _LOCKED)
    finally:
        _free(info)


def _text(read: Any, handle: int | None) -> str:
    read(handle, text := ctypes.create_unicode_buffer(MAX_CAPTION_CHARACTERS), MAX_CAPTION_CHARACTERS)
    return text.value.encode(errors="replace").decode()  # it may end in half of a surrogate pair


def _to_box(rectangle: RECT) -> Box:
    return Box(
        rectangle.left, rectangle.top, rectangle.right - rectangle.left, rectangle.bottom - rectangle.top
    )
