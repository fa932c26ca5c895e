"""What a SIP caller hears before the PIN, and why the owner could not be rung."""

ASK_FOR_PIN = "This is Orderwire. Please key in your pin."
WRONG_PIN = "That is not the pin. Please try again."
TOO_MANY_WRONG_PINS = "There have been too many wrong pins. Please call again later."
GOODBYE = "Goodbye."

NO_NUMBER_TO_RING = "I have no number to ring."
NO_FREE_LINE = "I could not ring you, as every line is taken."
ALREADY_RINGING = "I am ringing you already."
TOO_MANY_RINGS = "I have rung you as often as I may in an hour."
COULD_NOT_RING = "I could not ring you."
