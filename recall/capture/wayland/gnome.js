// Lists GNOME's windows for Recall, which cannot hide private ones without knowing where they are.
import Gio from 'gi://Gio';
import Meta from 'gi://Meta';
import * as Main from 'resource:///org/gnome/shell/ui/main.js';

const INTERFACE = `<node><interface name="org.screenrecall.Windows">
    <method name="Describe"><arg type="s" direction="out"/></method>
</interface></node>`;

const toBox = ({x, y, width, height}) => [x, y, width, height];

function kindOf(window) {
    const {NORMAL, DIALOG, MODAL_DIALOG, UTILITY, DOCK} = Meta.WindowType;
    if (window.window_type === DOCK)
        return 'PANEL';
    if (![NORMAL, DIALOG, MODAL_DIALOG, UTILITY].includes(window.window_type))
        return 'POPUP';
    return window.window_type === NORMAL && !window.get_transient_for() ? 'MAIN' : 'DIALOG';
}

function describe(actor) {
    const window = actor.meta_window;
    // Where it is drawn just now, which differs from its place while it is animated.
    const extent = [...actor.get_transformed_position(), ...actor.get_transformed_size()];
    return {
        id: window.get_id(),
        pid: window.get_pid(),
        app: window.get_wm_class() ?? '',
        title: window.get_title() ?? '',
        box: toBox(window.get_frame_rect()),
        extent: extent.every(Number.isFinite) ? extent : toBox(window.get_buffer_rect()),
        focused: window.has_focus(),
        kind: kindOf(window),
        solid: actor.opacity === 255 && actor.scale_x === 1,
    };
}

export default class Windows {
    enable() {
        this._object = Gio.DBusExportedObject.wrapJSObject(INTERFACE, this);
        this._object.export(Gio.DBus.session, '/org/screenrecall/Windows');
    }

    disable() {
        this._object.unexport();
        this._object = null;
    }

    Describe() {
        const isShown = actor => actor.visible && actor.meta_window.window_type !== Meta.WindowType.DESKTOP;
        return JSON.stringify({
            monitors: Main.layoutManager.monitors.map(toBox),
            windows: global.get_window_actors().filter(isShown).map(describe),
            // The shell itself draws the overview, the switchers, sliding workspaces and password prompts.
            overview: Main.overview.visible || Main.modalCount > 0 || Boolean(Main.wm._workspaceAnimation?._switchData),
        });
    }
}
