"""One colour for each action, the same in every picture."""

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F", "#F0E442")


def colour(action: int, strength: float = 1.0) -> str:
    """The action's colour, mixed with white."""
    channels = bytes.fromhex(COLOURS[action % len(COLOURS)][1:])
    return "#" + bytes(round(255 - strength * (255 - x)) for x in channels).hex()
