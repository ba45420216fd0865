"""What the command line chose."""

from dataclasses import dataclass


@dataclass
class Settings:
    scale: float
    rounds: int
    huge_rounds: int
    plugins: list[str]
    readers: list[str]
    soak: float | None
    against: str | None
