"""Draws worthless secrets of each kind, and texts that only resemble them."""

import string
import uuid
from collections.abc import Callable, Sequence
from random import Random

from stdnum import luhn

from recall.store.recovery import to_recovery_key


def noise(rng: Random, length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(rng.choices(alphabet, k=length))


def card(rng: Random, start: str = "4", length: int = 16) -> str:
    body = start + noise(rng, length - len(start) - 1, string.digits)
    return body + luhn.calc_check_digit(body)


def grouped(number: str, sizes: Sequence[int] = (4, 4, 4, 4), gap: str = " ") -> str:
    return gap.join(number[sum(sizes[:at]) : sum(sizes[: at + 1])] for at in range(len(sizes)))


SECRETS: dict[str, Callable[[Random], str]] = {
    "visa": card,
    "grouped": lambda rng: grouped(card(rng, "53")),
    "dashed": lambda rng: grouped(card(rng, "6011"), gap="-"),
    "amex": lambda rng: grouped(card(rng, "37", 15), (4, 6, 5)),
    "a space dropped": lambda rng: grouped(card(rng), (4, 8, 4)),
    "zero misread": lambda rng: grouped(card(rng, "4000")).replace("0", "O", 1),
    "github": lambda rng: "ghp_" + noise(rng, 36),
    "underscore misread": lambda rng: "ghp " + noise(rng, 35),
    "aws": lambda rng: "AKIA" + noise(rng, 16, string.ascii_uppercase + "234567"),
    "stripe": lambda rng: "sk_" + "live_" + noise(rng, 24),
    "openai": lambda rng: "sk-" + noise(rng, 48),
    "slack": lambda rng: "xoxb-" + "1234567890-" + noise(rng, 24),
    "google": lambda rng: "AIza" + noise(rng, 35),
    "telegram": lambda rng: "123456789:" + noise(rng, 35),
    "jwt": lambda rng: f"eyJ{noise(rng, 30)}.{noise(rng, 60)}.{noise(rng, 43)}",
    "recovery key": lambda rng: to_recovery_key(rng.randbytes(32).hex()),
}
HARMLESS: list[Callable[[Random], str]] = [
    lambda rng: f"commit {rng.randbytes(20).hex()} (HEAD -> main)",
    lambda rng: f"sha256:{rng.randbytes(32).hex()}",
    lambda rng: f"request {uuid.UUID(bytes=rng.randbytes(16))}",
    lambda rng: f"Order {grouped(noise(rng, 17, string.digits), (3, 7, 7), '-')}",
    lambda rng: f"Order number: {card(rng)}",
    lambda rng: f"ratio 0.{card(rng)}",
    lambda rng: f"ISBN 978{noise(rng, 10, string.digits)} at {noise(rng, 13, string.digits)} ms",
    lambda rng: f"https://docs.example.com/document/d/{noise(rng, 44)}/edit",
    lambda rng: "token = tokenize.generate_tokens(readline)",
    lambda rng: "AbstractSingletonProxyFactoryBeanDefinitionRegistry2",
    lambda rng: "/usr/share/doc/python3/html/library/asyncio/Task/index",
    lambda rng: "task-management-for-remote-teams-2026",
    lambda rng: "4111 1111 1111 1112",
    lambda rng: " ".join(noise(rng, 4, "456") for _ in range(8)),
    lambda rng: f"SHA1 1AC{rng.randbytes(18).hex()}",
    lambda rng: "const token = getAuthTokenById(user)",
    lambda rng: "/Users/Shared/MyApp/src/UI/NavBar/NavBarItem.tsx",
    lambda rng: "URGENT RECALL - Frozen spinach sold in March",
    lambda rng: "sk_test_helpers.py",
]
