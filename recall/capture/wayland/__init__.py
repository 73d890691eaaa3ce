"""Wayland, where pixels come from grim or the ScreenCast portal, and windows from each compositor."""
