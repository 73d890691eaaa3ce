// Lists KWin's windows for Recall. Recall holds each call until it wants the next list.
const toBox = (rectangle) => [rectangle.x, rectangle.y, rectangle.width, rectangle.height];
const isPlasma6 = workspace.windowList !== undefined;

function isShown(window) {
    const desktop = isPlasma6 ? window.desktops.includes(workspace.currentDesktop) : window.desktop === workspace.currentDesktop;
    const activity = !window.activities.length || window.activities.includes(workspace.currentActivity);
    return (window.onAllDesktops || window.popupWindow || desktop) && activity && !window.minimized && !window.desktopWindow;
}

function kindOf(window) {
    // The shell's tooltips and KWin's switcher show previews and titles of other windows, as a task bar does.
    const isShells = window.internal || ["plasmashell", "org.kde.plasmashell"].includes(String(window.resourceClass));
    if (window.dock || (isShells && !window.normalWindow)) return "PANEL";
    if (window.popupWindow || window.specialWindow) return "POPUP";
    return window.normalWindow && !window.transient ? "MAIN" : "DIALOG";
}

function describe(window) {
    return {
        id: String(window.internalId),
        pid: window.pid,
        app: String(window.resourceClass),
        title: window.caption,
        box: toBox(window.frameGeometry),
        extent: toBox(window.bufferGeometry),
        focused: Boolean(window.active),
        kind: kindOf(window),
        solid: window.opacity === 1,
    };
}

function report() {
    const windows = isPlasma6 ? Array.from(workspace.stackingOrder) : Array.from(workspace.clientList()).sort((one, other) => one.stackingOrder - other.stackingOrder);
    const monitors = isPlasma6
        ? workspace.screens.map((screen) => screen.geometry)
        : Array.from({length: workspace.numScreens}, (_, screen) => workspace.clientArea(KWin.ScreenArea, screen, workspace.currentDesktop));
    const scene = {monitors: monitors.map(toBox), windows: windows.filter(isShown).map(describe)};
    callDBus("org.screenrecall.Windows", "/", "org.screenrecall.Windows", "Take", JSON.stringify(scene), report);
}

report();
