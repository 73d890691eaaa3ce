"""Stand-ins for a desktop's D-Bus services, on a real bus."""

import threading
from contextlib import contextmanager, suppress

from jeepney import HeaderFields, MessageType, new_error, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection


@contextmanager
def service(name, **methods):
    """Each method takes the call and the connection, and gives a signature and then the values."""
    stop = threading.Event()

    def answer():
        while not stop.is_set():
            with suppress(TimeoutError):
                call = connection.receive(timeout=0.05)
                if call.header.message_type != MessageType.method_call:
                    continue
                if method := methods.get(call.header.fields[HeaderFields.member]):
                    signature, *values = method(call, connection)
                    connection.send(new_method_return(call, signature or None, tuple(values)))
                else:
                    connection.send(new_error(call, "org.freedesktop.DBus.Error.UnknownMethod"))

    with open_dbus_connection("SESSION", enable_fds=True) as connection:
        connection.send_and_get_reply(message_bus.RequestName(name))
        (thread := threading.Thread(target=answer)).start()
        try:
            yield connection
        finally:
            stop.set()
            thread.join()
